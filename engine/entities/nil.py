"""Clusters of the names that have no article.

A cluster is a function of the name alone, so it is the same in every process, in any order and after a restart.
"""

import re
from functools import lru_cache

from engine.annotations import NIL_PREFIX

OFFICE = re.compile(
    r"^(?:sen|senator|rep|congressman|congresswoman|gov|governor|mayor|(?:vice )?president|prime minister|speaker"
    r"|secretary|judge|(?:chief )?justice(?= \w+ \w)|cumhurbaskani|basbakan) "
)
_ARTICLE_OR_TITLE = re.compile(rf"^(?:the|mr|mrs|ms|dr|prof|sir|sayin) |{OFFICE.pattern}")
_COMPANY_OR_COURTESY = re.compile(r" (?:inc|corp|llc|ltd|bey|hanim)$")


@lru_cache(16_000)
def core_name(key: str) -> str:
    """An alias key without an article, honorific or legal form."""
    return _COMPANY_OR_COURTESY.sub("", _ARTICLE_OR_TITLE.sub("", key))


def nil_key(key: str) -> str:
    """From an alias key. `Dr. Ada Okafor`, `ada okafor` and `#AdaOkafor` share a cluster; `Ada` and `Adam` do not."""
    return NIL_PREFIX + core_name(key).replace(" ", "")
