"""Classical composers whom catalogues often credit, with the spellings of their names."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    """Each word of `given` is one name, with its other spellings after slashes.

    `spellings` are those of the surname, apart from case and accents.
    """

    surname: str
    given: str
    born: int
    spellings: str = ""


# The classes of the default shipped model.
SHIPPED = (
    Person("Bach", "johann/john/jean/joh sebastian/sebastien/seb", 1685, "бах"),  # noqa: RUF001
    Person("Bartók", "bela viktor janos", 1881, "барток"),
    Person("Beethoven", "ludwig/louis", 1770, "бетховен"),
    Person("Brahms", "johannes/joh", 1833, "брамс"),
    Person(
        "Chopin",
        "frederic/frederick/frederik/fryderyk/friedrich francois/franciszek",
        1810,
        "szopen шопен",
    ),
    Person("Debussy", "achille claude achille", 1862, "дебюсси"),
    Person("Dvořák", "antonin/anton leopold", 1841, "дворжак"),
    Person("Grieg", "edvard/edward hagerup", 1843, "григ"),
    Person(
        "Handel",
        "george/georg/georges frideric/friedrich/frederick/frederic/friederich/fredrick",
        1685,
        "haendel гендель",
    ),
    Person("Haydn", "franz joseph/josef", 1732, "гайдн"),
    Person("Joplin", "scott", 1868),
    Person("Liszt", "franz/ferenc", 1811, "лист"),
    Person("Mendelssohn", "jakob/jacob ludwig felix", 1809, "mendelsohn мендельсон"),
    Person("Mozart", "wolfgang/wolfg amadeus/amade/amadeo", 1756, "моцарт"),
    Person(
        "Rachmaninoff",
        "sergei/sergey/serge/sergej/serguei/sergi "
        "vasilievich/vasilyevich/vassilievich/wassiljewitsch",
        1873,
        "rachmaninov rachmaninow rakhmaninov rakhmaninoff rahmaninov рахманинов",
    ),
    Person("Ravel", "joseph maurice", 1875, "равель"),
    Person("Satie", "erik/eric alfred leslie", 1866, "сати"),
    Person("Scarlatti", "giuseppe domenico", 1685, "скарлатти"),
    Person("Schubert", "franz peter", 1797, "шуберт"),
    Person("Schumann", "robert alexander", 1810, "шуман"),
    Person(
        "Tchaikovsky",
        "pyotr/peter/piotr/petr/pjotr ilyich/ilich/ilyitch/ilitch/iljitsch/illich/ilych",
        1840,
        "tchaikovski tchaikowsky tschaikowsky tschaikowski tschaikovsky chaikovsky chaikovski "
        "chaykovsky cajkovskij czajkowski tsjaikovski чайковский",
    ),
    Person("Vivaldi", "antonio lucio", 1678, "вивальди"),
    Person("Wagner", "wilhelm richard", 1813, "вагнер"),
)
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
    Person("Borodin", "alexander/aleksandr", 1833, "borodine бородин"),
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
    Person("Glinka", "mikhail", 1804, "глинка"),
    Person("Gluck", "christoph willibald", 1714),
    Person("Gounod", "charles francois", 1818),
    Person("Granados", "enrique", 1867),
    Person("Holst", "gustav", 1874),
    Person("Hummel", "johann nepomuk", 1778),
    Person("Janáček", "leos", 1854),
    Person("Khachaturian", "aram", 1903, "chatschaturjan хачатурян"),
    Person("Mahler", "gustav", 1860, "малер"),
    Person("Mascagni", "pietro", 1863),
    Person("Massenet", "jules", 1842),
    Person("Messiaen", "olivier", 1908),
    Person("Monteverdi", "claudio", 1567),
    Person("Mussorgsky", "modest petrovich", 1839, "moussorgsky mussorgski musorgsky мусоргский"),
    Person("Offenbach", "jacques", 1819),
    Person("Orff", "carl", 1895),
    Person("Pachelbel", "johann", 1653),
    Person("Paganini", "niccolo/nicolo", 1782),
    Person("Palestrina", "giovanni pierluigi da", 1525),
    Person("Pergolesi", "giovanni battista", 1710),
    Person("Piazzolla", "astor", 1921),
    Person("Poulenc", "francis", 1899),
    Person("Prokofiev", "sergei/sergey/serge/sergej", 1891, "prokofieff prokofjew прокофьев"),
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
        "alexander/aleksandr/alexandre nikolayevich/nikolaievich",
        1872,
        "skriabin skryabin skrjabin scriabine скрябин",
    ),
    Person(
        "Shostakovich",
        "dmitri/dmitry/dimitri",
        1906,
        "schostakowitsch chostakovitch shostakovitch шостакович",
    ),
    Person("Sibelius", "jean", 1865),
    Person("Smetana", "bedrich", 1824),
    Person("Stravinsky", "igor", 1882, "strawinsky stravinski стравинский"),
    Person("Tallis", "thomas", 1505),
    Person("Tárrega", "francisco", 1852),
    Person("Telemann", "georg philipp", 1681),
    Person("Vaughan-Williams", "ralph", 1872),
    Person("Verdi", "giuseppe", 1813, "верди"),
    Person("Villa-Lobos", "heitor", 1887),
    Person("Weber", "carl maria von", 1786),
)
