"""Ratings and answers as people give them: a digit, an emoji or a few words, in English or Turkish."""

import re
from typing import Literal

from engine.text.casing import fold

Verdict = int | Literal["undo"]

FACES = ("👎", "😐", "👍", "❤️")
_EMOJI = {face: value for value, faces in enumerate(("👎💩🥱", "😐🤔", "👍👌👏", "❤♥🔥😍💯")) for face in faces}
_SKIN_TONES = re.compile("[\U0001f3fb-\U0001f3ff]")

# Whole phrases only: a wrong guess at a sentence would teach the opposite of what was meant.
_PHRASES: dict[Verdict, str] = {
    0: "-1, -, no, nope, nah, less, fewer, bad, boring, dull, awful, terrible, spam, irrelevant, dislike, hate, hated, "
    "not interested, not interesting, uninteresting, not relevant, not good, not for me, dont like, didnt like, "
    "do not like, did not like, dont care, less like, less of, fewer like, show less, no more, no more like, "
    "no more of, hayir, kotu, sikici, berbat, alakasiz, ilgisiz, gereksiz, begenmedim, sevmedim, istemiyorum, "
    "ilgilenmiyorum, "
    "ilgimi cekmedi, ilgimi cekmiyor, guzel degil, iyi degil, ilginc degil, az, daha az, daha az goster, sikildim",
    1: "meh, ok, okay, fine, so so, neutral, average, not bad, not sure, whatever, "
    "eh, eh iste, idare eder, orta, fena degil, soyle boyle, farketmez, fark etmez, kararsizim",
    2: "+1, +, yes, yep, good, nice, cool, like, liked, interesting, useful, relevant, more, more like, more of, "
    "show more, good one, nice one, "
    "evet, guzel, iyi, hos, ilginc, faydali, begendim, sevdim, fazla, daha fazla, daha fazla goster, daha",
    3: "<3, love, loved, great, excellent, amazing, awesome, perfect, brilliant, fantastic, wonderful, wow, "
    "harika, mukemmel, muhtesem, sahane, super, bayildim",
    "undo": "undo, clear, unrate, remove rating, geri al, puani sil",
}
_VERDICTS = {phrase: verdict for verdict, phrases in _PHRASES.items() for phrase in phrases.split(", ")}
_PADDING = re.compile(
    r"\b(?:i|im|am|it|its|is|was|this|that|thats|these|post|posts|please|pls|thanks|really|very|so|too|quite|"
    r"bu|bunu|bundan|bunun gibi|boyle(?= daha)|cok|hic|lutfen|tesekkurler|gercekten)\b"
)
_NUMBERED = re.compile(r"#?(\d{1,3})(?:\s*[.:)=]\s*|\s+-\s+|-(?=\d)|\s+|(?=[^\w\s]))(.+)")

_YES = {"yes", "y", "yep", "yeah", "sure", "ok", "okay", "evet", "e", "tamam", "olur"}
_THANKS = {"thanks", "thank you", "thx", "cheers", "tesekkurler", "tesekkur ederim", "sagol", "sag ol", "eyvallah"}
_GREETINGS = {"hi", "hello", "hey", "hi there", "hello there", "good morning", "merhaba", "selam", "gunaydin", "slm"}
_NO = {"no", "n", "nope", "hayir", "h"}


def of_emoji(emoji: str) -> int | None:
    """None for a feeling that is no verdict, such as sadness at sad news."""
    values = {_EMOJI.get(character) for character in "".join(_SKIN_TONES.sub("", fold(emoji)).split())}
    return values.pop() if len(values) == 1 else None


def parse_verdict(typed: str) -> Verdict | None:
    text = fold(typed).strip().rstrip(".!")
    if re.fullmatch(r"[0-3](?: ?/ ?3)?", text):
        return int(text[0])
    if text in _VERDICTS:
        return _VERDICTS[text]
    if "?" in text or re.search(r"\d", text):
        return None
    words = " ".join(re.findall(r"\w+", text.replace("'", "")))
    faces = of_emoji("".join(character for character in text if character in _EMOJI))
    if not words:
        return of_emoji(text)
    meant = _VERDICTS.get(words, _VERDICTS.get(" ".join(_PADDING.sub(" ", words).split())))
    if isinstance(meant, int) and faces is not None:
        return faces if (faces > 1) == (meant > 1) else None
    return meant


def parse_numbered(typed: str) -> list[tuple[int, Verdict]]:
    """`2 3`, `2 👍` or `1 boring, 4 3`: items and their verdicts. Empty unless all of it reads that way."""
    rated = []
    if re.fullmatch(r"\d+ +[0-3](?: +\d+ +[0-3])+", typed):
        typed = re.sub(r"(\d+ +\d) +", r"\1,", typed)
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", typed))):
        found = _NUMBERED.fullmatch(part)
        if not found or (verdict := parse_verdict(found[2])) is None:
            return []
        rated.append((int(found[1]), verdict))
    return rated


def is_thanks(typed: str) -> bool:
    return fold(typed).strip(" .!") in _THANKS


def is_small_talk(typed: str) -> bool:
    """A greeting, a nod or a question, none of which answers a question of ours."""
    word = fold(typed).strip(" .!")
    return word in _GREETINGS or word in _THANKS or word in _YES or word.endswith("?")


def parse_yes_or_no(typed: str) -> bool | None:
    word = fold(typed).strip(" .!")
    return True if word in _YES else False if word in _NO else None
