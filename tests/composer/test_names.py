import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.composer.analysis import Composer
from app.composer.names import canonical, is_one_person, match, name_key

SPELLINGS = {
    "Bach": [
        " bach ", "J.S. Bach", "JS Bach", "J. S. BACH", "Bach, J. S.", "Bach J.S.",
        "Johann Sebastian Bach", "Bach, Johann Sebastian (1685-1750)", "Jean-Sébastien Bach",
        "Johan Sebastian Bach", "Иоганн Себастьян Бах", "J.S.バッハ", "요한 제바스티안 바흐",
        "ヨハン・ゼバスティアン・バッハ", "约翰·塞巴斯蒂安·巴赫",
    ],
    "Beethoven": [
        "Ludwig van Beethoven", "Beethoven, Ludwig van", "L. v. Beethoven", "路德维希·范·贝多芬",
        "Beethoven (貝多芬)", "ルートヴィヒ・ヴァン・ベートーヴェン", "루트비히 판 베토벤",
    ],
    "Chopin": ["Frédéric Chopin", "Fryderyk Chopin", "F. Chopin", "Шопен"],
    "Handel": ["Händel", "Georg Friedrich Haendel", "G.F. Handel"],
    "Haydn": ["Joseph Haydn", "Franz Joseph Haydn", "F.J. Haydn"],
    "Mendelssohn": ["Felix Mendelssohn-Bartholdy", "Mendelssohn Bartholdy, Felix"],
    "Rachmaninoff": ["Rachmaninov", "Sergei Rachmaninov", "Rachmaninow, Sergej"],
    "Scarlatti": ["D. Scarlatti", "Domenico Scarlatti"],
    "Tchaikovsky": [
        "Pyotr Ilyich Tchaikovsky", "P. I. Tschaikowski", "Tchaikovsky, Pyotr Il'yich",
        "Чайковский", "Пётр Ильич Чайковский", "Чайковский П.И.",
    ],
    "unknown": ["Unknown", "Anon.", "Traditional", "Various Artists"],
}  # fmt: skip
OTHERS = [
    "C.P.E. Bach", "J.C. Bach", "Johann Christian Bach", "Bach, W. F.", "P.D.Q. Bach",
    "Sebastian Bach", "Johann Sebastian Bach (1748-1778)", "Clara Schumann", "C. Schumann",
    "Leopold Mozart", "Michael Haydn", "Fanny Mendelssohn", "Alessandro Scarlatti", "Janis Joplin",
    "Boris Tchaikovsky", "Offenbach", "Bach/Gounod", "Bach-Busoni", "Schubert-Liszt",
    "Frank Schubert", "Борис Чайковский", "C.P.E.バッハ", "ヨハン・クリスティアン・バッハ",
    "克拉拉·舒曼", "클라라 슈만", "ファニー・メンデルスゾーン",
]  # fmt: skip


@pytest.mark.parametrize(("name", "spellings"), SPELLINGS.items())
def test_every_spelling_is_the_class(name, spellings):
    assert {Composer().label(typed) for typed in spellings} == {name}
    assert {Composer().label_key(typed) for typed in spellings} == {name_key(name)}


@pytest.mark.parametrize("typed", OTHERS)
def test_relatives_and_shared_credits_are_other_people(typed):
    assert canonical(typed) == typed
    assert match(typed, [*SPELLINGS, "Mozart", "Schumann", "Joplin", "Liszt", "Schubert"]) is None


def test_any_name_matches_in_either_order_and_without_accents():
    assert match("dvorak, antonin (1841-1904)", ["Bach", "Antonín Dvořák"]) == "Antonín Dvořák"
    assert match("Schumann, Clara", ["Schumann", "Clara Schumann"]) == "Clara Schumann"


@pytest.mark.parametrize(
    ("credit", "one"),
    [
        ("Lennon/McCartney", False),
        ("Rodgers & Hart", False),
        ("John Lennon, Paul McCartney", False),
        ("Holland, Dozier, Holland", False),
        ("Vaughan Williams, R.", True),
        ("Strauss, Johann, Jr.", True),
        ("Andrew Lloyd Webber", True),
    ],
)
def test_shared_credits_are_told_from_one_name(credit, one):
    assert is_one_person(credit) is one


def test_no_name_is_right_for_anyone_else():
    agrees = Composer().agrees
    assert agrees("unknown", None)
    assert agrees("Lennon/McCartney", None)
    assert agrees("J.S. Bach", "Bach")
    assert not agrees("Bach", None)
    assert not agrees("C.P.E. Bach", "Bach")


@given(st.text(max_size=200))
def test_a_stored_label_keeps_its_spelling_and_key(typed):
    stored = canonical(typed)
    assert canonical(stored) == stored
    assert name_key(stored) == name_key(typed)
