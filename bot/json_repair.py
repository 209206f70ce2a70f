"""Services cut text between the halves of an emoji, and msgspec refuses a whole document over one such half."""

import re

# Pairs and escaped backslashes match first, and are kept.
_ESCAPE = re.compile(rb"\\(?:(\\|ud[89ab]..\\ud[c-f]..)|ud[89a-f]..)", re.I)


def mended(json: bytes | memoryview) -> bytes:
    """The JSON with U+FFFD for each lone surrogate."""
    return _ESCAPE.sub(lambda found: found[0] if found[1] else rb"\ufffd", json)
