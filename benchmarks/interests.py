"""First pages for the model-labelled interests that the calibration was fitted on, and how true its chances are.

It runs the engine alone, in seconds. `../shared/tools/newsstand.py` judges the whole bot, on other interests.
"""

from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from benchmarks.entity_sets import KNOWLEDGE, SHARED, print_table
from engine.entities.annotator import Annotator
from engine.interests.community import Community
from engine.interests.graph import build_interests
from engine.knowledge.base import KnowledgeBase
from engine.ranking.calibration import FLOOR
from engine.ranking.page.selection import PAGE, select_page
from engine.ranking.pool import Pool
from engine.ranking.scores import score
from engine.readers import Reader
from training.interests.data import NOW, Day, days
from training.ranker.data import CACHE

BANDS = (FLOOR, 0.7, 0.9)


def measure(day: Day, knowledge: KnowledgeBase, bands: list[tuple[float, bool]], show: bool) -> list[str | float]:
    candidates = Pool(day.items, Community.of(day.items, NOW), knowledge).seen_by()
    story = day.stories
    verdicts: Counter[str] = Counter()
    recalls = []
    for typed, labelled in zip(day.typed, day.labels.interests, strict=True):
        ranking = score(
            build_interests(Reader(preferences=(typed,)), candidates.pool.community, knowledge, NOW), candidates
        )
        wanted, told, found = labelled.yes - day.labels.junk, set(), Counter[str]()
        for card in select_page(ranking, explore=False, languages=[labelled.lang]).cards:
            verdict = "wanted" if card.id in wanted else "doubtful" if card.id in labelled.maybe else "unwanted"
            chance = float(ranking.grounds.chances[candidates.find(card.id)])
            bands += [(chance, verdict == "wanted")] * (verdict != "doubtful")
            verdict = "repeat" if story.get(card.id, card.id) in told else verdict
            told.add(story.get(card.id, card.id))
            found[verdict] += 1
            if show:
                print(f"{labelled.typed:20} {verdict:9} {chance:.2f} {card.item.post.headline[:100]}")
        verdicts += found
        if wanted:
            recalls.append(min(1, found["wanted"] / min(PAGE, len({story.get(key, key) for key in wanted}))))
    cards = verdicts.total()
    return [day.name, verdicts["wanted"] / (cards - verdicts["doubtful"]), fmean(recalls), verdicts["repeat"] / cards]


def main(knowledge: Path = KNOWLEDGE, show: bool = False) -> None:
    base, bands = KnowledgeBase.open(knowledge, missing_ok=True), list[tuple[float, bool]]()
    rows = [measure(day, base, bands, show) for day in days(SHARED / "data", Annotator(base), CACHE)]
    print_table(["Set", "Precision", "Recall", "Repeats"], rows)
    chances, wanted = np.array(bands).T
    places = np.digitize(chances, BANDS) - 1
    found = ([str(least), str((places == at).sum()), wanted[places == at].mean()] for at, least in enumerate(BANDS))
    print_table(["Chance from", "Cards", "On the interest"], found)


if __name__ == "__main__":
    typer.run(main)
