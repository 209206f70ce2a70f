from itertools import count

import pytest

from tests.engine.ranking import world


@pytest.fixture(autouse=True)
def same_invented_posts(monkeypatch):
    """A post's number seeds its words and vector, so it must not depend on which tests ran before."""
    monkeypatch.setattr(world, "_ids", count(100_000))
