"""An article's entity type, from its infobox, its categories and its first sentence, in English and Turkish."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from engine.annotations import EntityType
from engine.knowledge.keys import alias_key, bare_title

# Head nouns as alias keys. An underscore joins the words of one noun.
_NOUNS: dict[EntityType, str] = {
    "Person": """person people human biography officeholder birth death alumni actor actress singer songwriter rapper
        musician composer conductor pianist guitarist drummer artist painter sculptor photographer architect writer
        author poet novelist playwright screenwriter journalist presenter host comedian director producer filmmaker
        politician president senator governor mayor minister diplomat activist lawyer judge officer soldier king queen
        prince princess emperor monarch royalty noble pope saint bishop leader businessman businesswoman entrepreneur
        executive scientist physicist chemist biologist mathematician economist historian philosopher engineer inventor
        physician astronaut academic professor player footballer cricketer athlete sportsperson swimmer boxer wrestler
        golfer cyclist driver skater coach manager youtuber personality criminal designer dancer chef explorer
        kisi dogan olen insan makam_sahibi oyuncu sarkici muzisyen sanatci yazar sair gazeteci siyasetci politikaci
        futbolcu basketbolcu sporcu yonetmen ressam besteci hukumdar padisah asker filozof akademisyen bilim_adami""",
    "Character": "character superhero supervillain deity god goddess karakter kahraman tanri tanrica",
    "Location": """settlement place country state province region county district municipality commune city town
        village capital borough suburb neighborhood neighbourhood territory prefecture canton island river lake sea
        ocean mountain volcano valley desert continent peninsula park airport stadium venue building skyscraper bridge
        castle palace cathedral mosque museum street road highway railway_station body_of_water protected_area
        yerlesim ulke sehir kent il ilce koy kasaba mahalle belde semt eyalet bolge ada nehir gol dag stadyum cami""",
    "Organization": """organization organisation company corporation business manufacturer retailer airline bank
        publisher conglomerate agency ministry legislature parliament party union association federation foundation
        charity institute university college school club team franchise league band musical_group duo orchestra
        newspaper broadcaster television_channel television_network radio_station record_label military_unit
        sirket kurulus kurum orgut parti universite okul lise kulup kulubu takim banka gazete dernek vakif muzik_grubu
        televizyon_kanali""",
    "Product": """film movie album song single book novel manga anime comic magazine sitcom television series show
        video_game board_game console software website app application operating_system programming_language browser
        smartphone mobile_phone device automobile car aircraft ship weapon brand musical opera painting podcast
        sarki tekli kitap roman dizi video_oyunu yazilim otomobil dergi televizyon_programi""",
    "Event": """event election referendum war battle conflict revolution attack massacre genocide protest
        disaster earthquake
        hurricane storm pandemic festival holiday ceremony award tournament championship competition contest season
        olympic_games world_cup grand_prix secim savas muharebe catisma deprem bayram turnuva sampiyona sezon odul""",
    "Thing": """language religion disease medical_condition species taxobox speciesbox animal plant breed food drink
        drug chemical chembox element mineral planet currency sport genre ideology ethnic_group
        dil din hastalik takson yemek gezegen para_birimi""",
}
_TYPE_OF = {noun.replace("_", " "): kind for kind, nouns in _NOUNS.items() for noun in nouns.split()}
_ENDINGS = (("ies", "y"), ("es", ""), ("s", ""))
_TURKISH_ENDING = re.compile(r"(?:l[ae]r)?(?:s?[iu])?(?:[dt][iu]r)?$")
_COPULA = re.compile(r" (?:is|was|are|were) (?:an?|the|one of the) ")
_PHRASE_END = re.compile(
    r" (?:of|in|from|by|for|on|at|to|with|about|who|which|that|and|based|located|known|set|starring|[a-z]{3,}ed by) "
    r"|[,;(]"
)
_SOLO_OR_GROUP = ("musical artist", "muzik sanatcisi")
_FICTION = re.compile(r"\b(?:fictional|kurgusal)\b")


def type_of_description(text: str, lang: str = "en") -> EntityType | None:
    """From a first sentence ("X is a river in Peru") or a bare description ("Peruvian river")."""
    text = text[:400]
    if lang != "tr":
        copula = _COPULA.search(text)
        text = text[copula.end() :] if copula else text
    return _type_of_phrase(text, lang)


def type_of_article(title: str, infobox: str, categories: Iterable[str], lead: str, lang: str) -> EntityType | None:
    """The type that most evidence points to. An infobox counts as three categories, the first sentence as two."""
    if title.startswith(("List of ", "Lists of ")):
        return None
    # "An astronomer is a scientist" defines a common noun, not a person.
    if title[0].isalpha() and f" {bare_title(title).lower()} " in lead.partition(" is ")[0][:100] + " ":
        return "Thing"
    votes = Counter(_type_of_phrase(category, lang) for category in categories)
    if alias_key(infobox) not in _SOLO_OR_GROUP:
        votes[_type_of_phrase(infobox, lang)] += 3
    if lang == "tr" or _COPULA.search(lead):
        votes[type_of_description(lead, lang)] += 2
    del votes[None]
    return next((kind for kind, count in votes.most_common(1) if count > 1), None)


@lru_cache(50_000)
def _type_of_phrase(phrase: str, lang: str) -> EntityType | None:
    # The head noun ends a Turkish phrase. In English it comes before the first preposition or clause.
    parts = [phrase] if lang == "tr" else _PHRASE_END.split(phrase, 1)
    words = alias_key(parts[0]).split()
    kind = _type_of_noun(" ".join(words[-2:]), lang) or _type_of_noun("".join(words[-1:]), lang)
    if kind == "Person" and _FICTION.search(phrase.lower()):
        return "Character"
    if kind is None and len(parts) > 1 and phrase[len(parts[0]) :].startswith((" and ", ",")):
        return _type_of_phrase(parts[1].lstrip(", "), lang)
    return kind


def _type_of_noun(noun: str, lang: str) -> EntityType | None:
    if noun in _TYPE_OF:
        return _TYPE_OF[noun]
    if lang == "tr":
        stem = _TURKISH_ENDING.sub("", noun, 1)
        return _TYPE_OF.get(stem) or _TYPE_OF.get(noun[: len(stem) + 1]) or _TYPE_OF.get(noun[: len(stem) + 2])
    stems = (noun.removesuffix(ending) + singular for ending, singular in _ENDINGS if noun.endswith(ending))
    return next(filter(None, map(_TYPE_OF.get, stems)), None)
