"""Turns a valid document into one of the same shape with arbitrary values in it."""

import copy
import json
import re

NUMBERS = [0, -1, 1, 2**31, 2**63, -(2**63), 2**64, 10**400, -(10**400), 0.5, 1e308, float("inf"), float("nan")]
TIMES = [
    *(f"{day}T{time}" for day in ("0001-01-01", "9999-12-31") for time in ("00:00:00+23:59", "23:59:59-23:59")),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1970-01-01T00:00:00+14:00", "1969-12-31T23:59:59Z"),
    *("2026-03-10T11:00:00", "2026-02-30T11:00:00Z", "2026-03-10T11:59:60.1234567891Z", "2026-03-10", "2999-01-01"),
    *("Mon Jan 01 00:00:00 +2359 0001", "Fri Dec 31 23:59:59 -2359 9999", "Fri, 31 Dec 9999 23:59:59 -9999"),
    *("Fr, 04 Dez 2026 12:00:00 +0100", "11 EKİM 2026 25:61", "11-02-2026", "2026 UTC+99", "1 Jan 2026 3:00pm EDT"),
]
PIECES = [
    *("", " ", "\n", "\0", "\ud83d", "\udc00", "\u202e", "\u200b", "İ", "ß", "🚀", "²", "٣", "…", "e\u0301"),
    *("@", "#", "/", ":", ".", "%", "%zz", "\\", "'", '"', "[", "]", "<", ">", "&", "&#xD83D;", "&#99999999999;"),
    *("<p>", "</p>", "<a href='javascript:x'>", "<![CDATA[", "<!--", "<svg>", "<?xml encoding='utf-16'?>"),
    *("http://", "https://[", "https://a.example/", "https://t.co/x", "at://did:", "RT @a: ", "NASA ", "9" * 30),
]
OTHERS = [None, True, False, [], {}, [[]], [None], {"": {}}]
_TIME = re.compile(r"20\d\d")


def text(random, original=""):
    way = random.randrange(8)
    if way < 4 and _TIME.search(original) and len(original) < 40:
        return random.choice(TIMES)
    if way == 0:
        return (original or random.choice(PIECES) or "a") * random.choice([2, 30, 1000])
    if way == 1:
        return original + random.choice(PIECES) * random.choice([400, 3000, 30_000])
    if way == 2:
        return "".join(chr(random.randrange(random.choice([128, 0x3000, 0x110000]))) for _ in range(20))
    if way == 3:
        return str(random.choice(NUMBERS))
    start = random.randint(0, len(original))
    end = random.choice([start, random.randint(start, len(original))])
    return original[:start] + "".join(random.choices(PIECES, k=random.randrange(4))) + original[end:]


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def mutated(random, document):
    """A few values are replaced, mostly by others of their own type."""
    document = copy.deepcopy(document)
    places, grown = list(_places(document)), False
    for holder, key in random.sample(places, min(len(places), random.choice([1, 1, 2, 3, 8]))):
        old = holder[key]
        if random.random() < 0.1:
            holder[key] = copy.deepcopy(random.choice([*OTHERS, *NUMBERS, *TIMES]))
        elif isinstance(old, bool):
            holder[key] = not old
        elif isinstance(old, int | float):
            holder[key] = random.choice(NUMBERS)
        elif isinstance(old, str):
            texts = [other[name] for other, name in places if isinstance(other[name], str)]
            holder[key] = random.choice(texts) if random.random() < 0.15 else text(random, old[:1000])
        elif isinstance(old, list) and not grown:
            holder[key], grown = old * random.choice([0, 2, 3, 120 if len(str(old)) < 500 else 4]), True
        elif isinstance(old, dict) and old:
            left_out = random.choice(list(old))
            holder[key] = {name: value for name, value in old.items() if name != left_out}
    return document


def damaged(random, content):
    """Now and then, some bytes are cut, repeated or changed too."""
    if random.random() > 0.1 or not content:
        return content
    start = random.randrange(len(content))
    end = min(len(content), start + random.choice([0, 1, 8, 200]))
    return content[:start] + random.choice([b"", content[start:end] * 50, random.randbytes(3)]) + content[end:]


def as_json(random, document):
    return damaged(random, json.dumps(mutated(random, document)).encode())
