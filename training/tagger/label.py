"""Label one share of all the text with the teachers, and add rewritten copies.

python -m training.tagger.label WORK SHARE SHARES
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from engine.entities.tagger import LABELS
from engine.entities.tagger_input import PADDING, START, UNKNOWN, Lexicon, Vocabulary
from training.tagger.examples import Example, annotated, invented, text_of, words_of, written_names
from training.tagger.meaning import Encoder, Space, interests
from training.tagger.teacher import label, trained
from training.tagger.variants import names_in, with_other_names, with_tag, without_apostrophes
from training.tagger.workspace import Workspace, scaled

Taught = tuple[Example, Tensor]


def _texts(work: Workspace, lang: str, draw: random.Random) -> list[str]:
    sources = work.sources
    if lang == "tr":
        written = [text_of(example.words) for example in invented(lang, work.titles(lang), scaled(21_000), draw)]
        return [*work.load("turkish"), *written, *sources["words-tr"]]
    posts = [text_of(e.words) for name in ("wnut17", "btc") for e in annotated(sources[f"{name}.train"], name)] * 3
    posts += list(dict.fromkeys(work.load("posts") + work.load("comments")))
    return [*posts, *sources["congress"], *sources["leads"], *sources["words-en"]]


def _glossed(work: Workspace, lang: str) -> list[tuple[str, str]]:
    """Short texts such as people type for an interest, each with English words that say what it means."""
    pairs = [(name.name, f"{name.name}, {name.gloss}") for name in written_names(lang)] * 10
    for interest in interests():
        for english, turkish in interest.words:
            pairs += [(turkish if lang == "tr" else english, f"{english} ({interest.words[0][0]})")] * 20
    for title in work.titles(lang):
        if title.description or (lang == "en" and title.fame):
            pairs.append((title.name, title.description if lang == "tr" else f"{title.name} {title.description}"))
    return pairs


def _taught(work: Workspace, lang: str, share: slice) -> list[Taught]:
    draw = random.Random(0)
    space, teachers = Space(work.load("space")), trained(work, lang)
    texts = [text for text in _texts(work, lang, draw)[share] if words_of(text)]
    glossed = [pair for pair in _glossed(work, lang)[share] if words_of(pair[0])]
    gold = annotated(work.sources["trwikiner.train"][share], "") * 6 if lang == "tr" else []
    words = [example.words for example in gold] + [words_of(text) for text in texts + [text for text, _ in glossed]]
    examples = label(teachers, words)
    for known, example in zip(gold, examples, strict=False):
        example.labels[:] = (example.labels + np.eye(LABELS)[known.labels.argmax(1)]) / 2
    vectors = space(Encoder(work, lang)([text_of(example.words) for example in gold] + texts), lang)
    vectors = torch.cat([vectors, space(Encoder(work, "en")([gloss for _, gloss in glossed]), "en")])
    return list(zip(examples, vectors.half().cpu(), strict=True))


def _varied(work: Workspace, lang: str, taught: list[Taught], draw: random.Random) -> Iterator[Taught]:
    pools = defaultdict(list)
    for title in work.titles(lang):
        if (
            title.type != "Thing"
            and title.name.count(" ") < 5
            and title.name.split()[-1:] != title.name.lower().split()[-1:]
        ):
            pools[title.type].append(title.name)
    for example, _ in taught[: 30_000 if lang == "tr" else None : 1 if lang == "tr" else 2]:
        for start, end, kind in names_in(example):
            if example.words[start][0].isupper() and example.labels[start:end, 0].max() < 0.05:
                pools[kind].append(text_of(example.words[start:end]))
    for example, vector in taught:
        copies = [(with_tag(example, draw) if draw.random() < 0.07 else example, vector)]
        if len(example.words) > 4 and draw.random() < (0.6 if lang == "tr" else 0.25) and names_in(example):
            # Other names change the meaning, so this copy teaches none.
            copies.append((with_other_names(example, pools, draw), 0 * vector))
        for copy, meaning in copies:
            yield without_apostrophes(copy) if lang == "tr" and draw.random() < 0.25 else copy, meaning


def label_share(work: Workspace, share: int, shares: int) -> None:
    draw = random.Random(share)
    english, turkish = (
        list(_varied(work, lang, _taught(work, lang, slice(share, None, shares)), draw)) for lang in ("en", "tr")
    )
    taught = english + turkish
    numbers: dict[str, int] = {}
    words = [numbers.setdefault(word, len(numbers)) for example, _ in taught for word in (START, *example.words)]
    outside = np.eye(1, LABELS, dtype=np.float16)
    with np.load(work.folder / "lexicon.npz") as stored:
        lexicon = Lexicon(stored["keys"], stored["codes"])
    rows = Vocabulary([PADDING, UNKNOWN]).rows(numbers)
    work.save(
        f"share-{share}",
        {
            "spellings": list(numbers),
            "words": torch.tensor(words, dtype=torch.int32),
            "english_words": sum(len(example.words) + 1 for example, _ in english),
            "features": torch.from_numpy(lexicon.features(rows[words])[:, 1:].astype(np.int16)),
            "labels": torch.from_numpy(np.concatenate([part for e, _ in taught for part in (outside, e.labels)])),
            "sizes": torch.tensor([len(example.words) + 1 for example, _ in taught]),
            "vectors": torch.stack([vector for _, vector in taught]),
        },
    )
    for example, _ in draw.sample(english, 4) + draw.sample(turkish, 4):
        print(text_of(example.words), [(text_of(example.words[a:b]), kind) for a, b, kind in names_in(example)])


if __name__ == "__main__":
    label_share(Workspace(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
