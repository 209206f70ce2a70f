from datetime import timedelta

import msgspec
import numpy as np

from engine.knowledge.base import KnowledgeBase
from engine.ranking.model import read_model
from tests.engine.ranking.world import NOW, post, repost
from training.ranker.data import queries
from training.ranker.fit import Example
from training.ranker.train import NAMES, train


def test_the_reposts_to_be_predicted_are_hidden_from_the_reader_and_the_community():
    wanted, other = post("ada", hours=30), post("bo", hours=30)
    history = [post("me", hours=300), post("me", hours=290), wanted, other, repost("me", wanted, hours=29)]
    (query,) = queries(history, NOW - timedelta(days=7), KnowledgeBase.empty())
    assert query.day.candidates.ids[query.engaged].tolist() == [wanted.post.id]
    assert query.reader.posts == tuple(history[:2])
    assert not query.day.candidates.pool.community.times_shared.any()


def test_training_finds_the_signal_that_predicts_reposts():
    rng = np.random.default_rng(0)

    def example(reader):
        signals = rng.uniform(0, 1, (len(NAMES), 20)).astype(np.float16)
        signals[NAMES.index("same_ties"), 0] += 2
        return Example(f"reader{reader}", signals, np.arange(20) == 0, np.ones(20, bool))

    model = read_model(msgspec.json.encode(train([example(n) for n in range(100)], seeds=2)))
    for unseen in map(example, range(10)):
        signals = dict(zip(NAMES, unseen.signals.astype(np.float32), strict=True))
        assert sum(net(signals) for net in model.values()).argmax() == 0
