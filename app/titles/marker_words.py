"""The classes of words from which `markers` builds its rules, as patterns for folded text."""


def any_of(words: str) -> str:
    """A pattern for any of the words. An underscore stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


YEAR = r"(?:(?<!\d)(?:19|20)\d\d(?!\d)|'\d\d\b)"
MONTHS = any_of(
    "january february march april may june july august september october november december"
    " jan feb mar apr jun jul aug sept? oct nov dec"
)
# Words that stand beside a marker and add nothing to it.
KINDS = any_of(
    r"versions? ver recordings? sessions? performance edit take album concert tour acoustic bonus"
    r" track remaster(?:ed)? mix audio video official mono stereo set cut hd hq ep edition deluxe"
    r" vol volume disc cd dvd medley long versao versione aufnahme mitschnitt akustik \d+ '\d\d"
)
# Stages that are nothing else, and so mark a concert with no more than a year.
STAGES = any_of(
    r"hall stadium stadio estadio \w*stadion auditorium auditorio ballroom coliseum coliseu"
    r" festival prison wembley budokan fillmore olympia bercy bobino bataclan montreux glastonbury"
    r" woodstock coachella roskilde lollapalooza wacken rockpalast newport hammersmith winterland"
    r" paradiso vanguard rock_in_rio red_rocks square_garden"
)
OTHER_VENUES = any_of(
    r"arena theat(?:re|er) teatro club forum bowl dome pavilion fest jail university"
    r" opera_house palais zenith cafe lounge apollo church cathedral park square plaza living_room"
)
VENUES = f"(?:{STAGES}|{OTHER_VENUES})"
EVENTS = any_of(
    r"concerts? tour sessions? show radio tv bbc mtv snl [kw][a-z]{0,2}[xqz][a-z]{0,2} studios?"
    r" orchestra symphony broadcast bootleg rehearsal aid air request broadway"
)
# Not all places, but those that outweigh a subject: "Eagles Live in Paris".
PLACES = any_of(
    r"u\.?s\.?a u\.s u\.?k ussr america argentina australia austria belgium bra[sz]il"
    r" canada chile china cuba denmark england europe finland france germany greece holland"
    r" india ireland israel italy japan korea mexico netherlands norway poland portugal russia"
    r" scotland spain sweden switzerland amsterdam athens atlanta austin"
    r" barcelona beijing belfast berlin birmingham"
    r" boston brussels budapest buenos_aires california chicago cologne copenhagen dallas denver"
    r" detroit dublin glasgow hamburg helsinki hollywood hong_kong houston istanbul l\.?a las_vegas"
    r" leeds lisbo[an] liverpool london los_angeles madrid manchester melbourne memphis miami"
    r" milano? montreal moscow munich nashville new_orleans new_york nyc osaka oslo paris"
    r" philadelphia prague reykjavik rio rom[ae] san_francisco santiago sao_paulo seattle seoul"
    r" shanghai stockholm sydney taipei texas tokyo toronto vancouver vienna warsaw zurich"
)
PLACE_PREPOSITIONS = any_of(
    "at from in @ over around across aus im am auf bei vom a au aux al all' allo alla da dal en em"
    " no na desde op pa i w z v в из"
)
PRONOUNS = any_of("i me my you your yourself he him his she her it its we us our they them their")
# After one of these, "live" is a verb.
AUXILIARIES = any_of(
    "to ll t d will would can could shall should may might must do does did long let and only just"
    " all still never gonna wanna gotta who that go not"
)
DETERMINERS = any_of("some all no many most another each every this that these those my our your")
# What one lives in, on or for. Places are an open class, and these a far smaller one.
ABSTRACT = any_of(
    r"moment past now present future life love lies? little dreams? fear peace hope harmony sin"
    r" pain vain shame doubt denial silence sorrow misery faith grace joy freedom truth hell heaven"
    r" paradise colou?r light dark shadows? sun sunshine sunlight heart head mind soul edge today"
    r" tomorrow more forever again once twice alone free fast sword time day night let learn die"
    r" chaos style luxury wonder reverse slow ease"
    r" evil within here there bliss awe exile regret despair danger comfort poverty memory memories"
    r" secret secrecy rain fire water air sound music laugh spirit victory"
    r" \w{3,}ness \w{3,}tion \w{4,}ity"
)
