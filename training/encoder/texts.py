"""The openly licensed text that the space is fitted on."""

import gzip
import json
import random
from pathlib import Path
from typing import NamedTuple

from engine.meaning.encoder import readable
from training.tagger.tables import rows, short

INTERESTS = Path(__file__).parents[1] / "tagger" / "text" / "interests.txt"


class Texts(NamedTuple):
    english: list[str]
    turkish: list[str]
    titles: list[tuple[str, str]]
    """In English and in Turkish, as are the interests."""
    interests: list[tuple[str, str]]


def posts(shared: Path, name: str) -> list[str]:
    with gzip.open(shared / "data" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


def sample(shared: Path) -> Texts:
    def some(texts: list[str], count: int) -> list[str]:
        return random.Random(0).sample([text for text in map(readable, texts) if len(text) > 20], count)

    english = some([lead for _, lead, size in rows(shared, "en/simplewiki_leads") if int(size) > 2500], 2000)
    english += some(posts(shared, "entities/btc.train"), 1400) + some(posts(shared, "entities/wnut17.train"), 600)
    english += some(posts(shared, "replay/congress/history"), 500)
    # Wikipedia's sentences come split into tokens.
    turkish = [text.replace(" ,", ",").replace(" .", ".") for text in posts(shared, "entities/trwikiner.train")]

    titles = {(short(en), short(tr)): int(count) for tr, en, count in rows(shared, "tr/titles_ranked") if en}
    known = sorted((pair for pair in titles if not any(map(str.isdigit, pair[0]))), key=lambda pair: -titles[pair])
    pairs = random.Random(0).sample([pair for pair in known[:20_000] if pair[0] != pair[1]], 4000)
    interests = []
    for line in INTERESTS.read_text(encoding="utf-8").splitlines()[1:]:
        words = (word.partition("=") for word in line.partition(" | ")[2].split(", "))
        interests += [(en, tr) for en, _, tr in words if tr]
    return Texts(english, some(turkish, 1500), pairs, interests)
