"""Classical composers whom catalogues often credit, with the spellings of their names."""
# ruff: noqa: RUF001

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    """Each word of `given` is one name, with its other spellings after slashes.

    Outside the Latin script, where transcriptions vary, a spelling is only how the name begins.
    """

    surname: str
    given: str
    born: int
    spellings: str = ""  # Of the surname, apart from case and accents.
    particles: str = ""  # Words that may stand anywhere in the name.


# The classes of the default shipped model.
SHIPPED = (
    Person(
        "Bach", "johann/john/jean/juan/иог/约/約/ヨ/요 sebastian/себ/塞/セ/세/제", 1685,
        "бах 巴赫 巴哈 バッハ 바흐",
    ),
    Person(
        "Bartók", "bela/бел/贝/貝/ベ/벨 viktor janos", 1881,
        "барток 巴托克 巴爾托克 バルトーク 버르토크 바르토크 바르톡",
    ),
    Person(
        "Beethoven", "ludwig/louis/людв/路/ル/루", 1770,
        "бетховен 贝多芬 貝多芬 ベートーヴェン ベートーベン 베토벤",
        "van von v ван 范 凡 ヴァン ファン 판 반",
    ),
    Person("Brahms", "johannes/иог/约/約/ヨ/요", 1833, "брамс 勃拉姆斯 布拉姆斯 ブラームス 브람스"),
    Person(
        "Chopin", "frederic/fryderyk/friedrich/фр/弗/フ/프 francois/franciszek/фр/弗/フ/프", 1810,
        "szopen шопен 肖邦 蕭邦 萧邦 ショパン 쇼팽",
    ),
    Person(
        "Debussy", "achille/аш/阿/ア/아 claude/клод/克/ク/클 achille/аш/阿/ア/아", 1862,
        "дебюсси 德彪西 德布西 ドビュッシー 드뷔시",
    ),
    Person(
        "Dvořák", "antonin/антон/安/ア/안 leopold/леоп/利/レ/레", 1841,
        "дворжак 德沃夏克 德沃扎克 德弗札克 ドヴォルザーク ドボルザーク ドヴォルジャーク "
        "드보르자크 드보르작",
    ),
    Person(
        "Grieg", "edvard/эдв/爱/愛/エ/에 hagerup/хаг/哈/ハ/하", 1843,
        "григ 格里格 葛利格 グリーグ 그리그",
    ),
    Person(
        "Handel",
        "george/георг/乔/喬/格/ゲ/ジ/게/조 frideric/friedrich/frederick/фр/弗/フ/프", 1685,
        "haendel гендель 亨德尔 韓德爾 ヘンデル 헨델",
    ),
    Person(
        "Haydn", "franz/франц/弗/法/フ/프 joseph/josef/иоз/иос/约/約/ヨーゼ/요제", 1732,
        "гайдн 海顿 海頓 ハイドン 하이든",
    ),
    Person("Joplin", "scott/скот/斯/史/ス/스", 1868, "джоплин 乔普林 喬普林 ジョプリン 조플린"),
    Person("Liszt", "franz/ferenc/франц/ференц/弗/法/フ/프", 1811, "лист 李斯特 リスト 리스트"),
    Person(
        "Mendelssohn",
        "jakob/jacob/якоб/雅/ヤ/야 ludwig/людв/路/ル/루 felix/фел/费/費/菲/フェ/펠", 1809,
        "mendelsohn мендельсон 门德尔松 孟德爾頌 メンデルスゾーン 멘델스존",
        "bartholdy бартольди 巴托尔迪 バルトルディ 바르톨디",
    ),
    Person(
        "Mozart", "wolfgang/вольф/沃/ヴォ/ウォ/볼 amadeus/amadeo/амад/阿/ア/아", 1756,
        "моцарт 莫扎特 莫札特 モーツァルト 모차르트",
    ),
    Person(
        "Rachmaninoff",
        "sergei/sergi/серг/谢/謝/セ/세 vasilievich/wassiljewitsch/вас/瓦/ヴァ/ワ/바", 1873,
        "rachmaninov rachmaninow rakhmaninov rakhmaninoff rahmaninov рахманинов 拉赫玛尼诺夫 "
        "拉赫曼尼诺夫 拉赫曼尼諾夫 ラフマニノフ 라흐마니노프",
    ),
    Person(
        "Ravel", "joseph/жоз/约/約/ジ/조 maurice/морис/莫/モ/모", 1875,
        "равель 拉威尔 拉威爾 ラヴェル ラベル 라벨",
    ),
    Person("Satie", "erik/eric/эрик/埃/艾/エ/에 alfred leslie", 1866, "сати 萨蒂 薩提 サティ 사티"),
    Person(
        "Scarlatti", "giuseppe domenico/домен/多/ド/도", 1685,
        "скарлатти 斯卡拉蒂 史卡拉第 スカルラッティ 스카를라티",
    ),
    Person(
        "Schubert", "franz/франц/弗/法/フ/프 peter/петер/彼/ペ/페", 1797,
        "шуберт 舒伯特 シューベルト 슈베르트",
    ),
    Person(
        "Schumann", "robert/роберт/罗/羅/ロ/로 alexander/алекс/亚/亞/ア/알", 1810,
        "шуман 舒曼 シューマン 슈만",
    ),
    Person(
        "Tchaikovsky",
        "pyotr/peter/piotr/pjotr/петр/彼/ピ/표 ilyich/ilitch/iljitsch/ильич/伊/イ/일", 1840,
        "tchaikovski tchaikowsky tschaikowsky tschaikowski tschaikovsky chaikovsky chaikovski "
        "chaykovsky cajkovskij czajkowski tsjaikovski чайковский 柴可夫斯基 柴科夫斯基 "
        "チャイコフスキー 차이콥스키 차이코프스키",
    ),
    Person(
        "Vivaldi", "antonio/антон/安/ア/안 lucio/луч/卢/盧/ル/루", 1678,
        "вивальди 维瓦尔第 韋瓦第 ヴィヴァルディ ビバルディ 비발디",
    ),
    Person(
        "Wagner", "wilhelm/вильг/威/ヴィ/빌 richard/рихард/理/リ/리", 1813,
        "вагнер 瓦格纳 華格納 ワーグナー ヴァーグナー 바그너",
    ),
)  # fmt: skip
# Recognised in titles, and under any spelling in credits. A surname that two well-known composers
# share, such as Strauss, is not here: their full names tell them apart.
OTHERS = (
    Person("Albéniz", "isaac", 1860),
    Person("Albinoni", "tomaso/tommaso giovanni", 1671),
    Person("Barber", "samuel", 1910),
    Person("Bellini", "vincenzo", 1801),
    Person("Berlioz", "hector", 1803),
    Person("Bizet", "georges", 1838),
    Person("Boccherini", "luigi", 1743),
    Person("Borodin", "alexander/aleksandr/алекс порф", 1833, "borodine бородин"),
    Person("Britten", "benjamin", 1913),
    Person("Bruch", "max", 1838),
    Person("Bruckner", "anton", 1824),
    Person("Buxtehude", "dieterich/dietrich", 1637),
    Person("Byrd", "william", 1540),
    Person("Clementi", "muzio", 1752),
    Person("Copland", "aaron", 1900),
    Person("Corelli", "arcangelo", 1653),
    Person("Couperin", "francois", 1668),
    Person("Czerny", "carl", 1791),
    Person("Delibes", "leo", 1836),
    Person("Donizetti", "gaetano", 1797),
    Person("Elgar", "sir edward william", 1857),
    Person("Falla", "manuel de", 1876),
    Person("Fauré", "gabriel urbain", 1845),
    Person("Franck", "cesar", 1822),
    Person("Gershwin", "george", 1898),
    Person("Glinka", "mikhail/михаил иван", 1804, "глинка"),
    Person("Gluck", "christoph willibald", 1714),
    Person("Gounod", "charles francois", 1818),
    Person("Granados", "enrique", 1867),
    Person("Holst", "gustav", 1874),
    Person("Hummel", "johann nepomuk", 1778),
    Person("Janáček", "leos", 1854),
    Person("Khachaturian", "aram/арам ильич", 1903, "chatschaturjan хачатурян"),
    Person("Mahler", "gustav/густав", 1860, "малер"),
    Person("Mascagni", "pietro", 1863),
    Person("Massenet", "jules", 1842),
    Person("Messiaen", "olivier", 1908),
    Person("Monteverdi", "claudio", 1567),
    Person(
        "Mussorgsky",
        "modest/модест petrovich/петр",
        1839,
        "moussorgsky mussorgski musorgsky мусоргский",
    ),
    Person("Offenbach", "jacques", 1819),
    Person("Orff", "carl", 1895),
    Person("Pachelbel", "johann", 1653),
    Person("Paganini", "niccolo/nicolo", 1782),
    Person("Palestrina", "giovanni pierluigi da", 1525),
    Person("Pergolesi", "giovanni battista", 1710),
    Person("Piazzolla", "astor", 1921),
    Person("Poulenc", "francis", 1899),
    Person("Prokofiev", "sergei/серг серг", 1891, "prokofieff prokofjew прокофьев"),
    Person("Puccini", "giacomo", 1858),
    Person("Purcell", "henry", 1659),
    Person("Rameau", "jean philippe", 1683),
    Person("Respighi", "ottorino", 1879),
    Person("Rimsky-Korsakov", "nikolai/nikolay", 1844, "rimsky-korsakoff rimski-korsakow"),
    Person("Rossini", "gioachino/gioacchino antonio", 1792),
    Person("Saint-Saëns", "charles camille", 1835),
    Person("Schoenberg", "arnold", 1874, "schonberg"),
    Person(
        "Scriabin",
        "alexander/aleksandr/алекс nikolayevich/никол",
        1872,
        "skriabin skryabin skrjabin scriabine скрябин",
    ),
    Person(
        "Shostakovich",
        "dmitri/дмитр дмитр",
        1906,
        "schostakowitsch chostakovitch shostakovitch шостакович",
    ),
    Person("Sibelius", "jean", 1865),
    Person("Smetana", "bedrich", 1824),
    Person("Stravinsky", "igor/игорь федор", 1882, "strawinsky stravinski стравинский"),
    Person("Tallis", "thomas", 1505),
    Person("Tárrega", "francisco", 1852),
    Person("Telemann", "georg philipp", 1681),
    Person("Vaughan-Williams", "ralph", 1872),
    Person("Verdi", "giuseppe/джуз", 1813, "верди"),
    Person("Villa-Lobos", "heitor", 1887),
    Person("Weber", "carl maria von", 1786),
)
