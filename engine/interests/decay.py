"""How evidence fades."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np

from engine.interests.sparse import Floats, floats

DAY = 86_400


def days_before(now: datetime, times: Iterable[datetime]) -> Floats:
    """A time in the future, which a wrong clock can give, counts as now."""
    return np.maximum(floats((now - time).total_seconds() for time in times) / DAY, 0)


def faded(days: Floats, half_life: float) -> Floats:
    return np.asarray(np.exp2(days / -half_life), np.float32)
