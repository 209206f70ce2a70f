from hypothesis import given
from hypothesis import strategies as st

from engine.text.tokens import tokenise


def test_kinds():
    text = "AT&T's @ada@hachyderm.io, @nasa.bsky.social #Mars2020 #1 a@b https://x.org/a#b"
    assert [(token.text, token.kind) for token in tokenise(text) if token.kind != "mark"] == [
        ("AT&T's", "word"),
        ("@ada@hachyderm.io", "handle"),
        ("@nasa.bsky.social", "handle"),
        ("#Mars2020", "hashtag"),
        ("1", "word"),
        ("a", "word"),
        ("b", "word"),
        ("https://x.org/a#b", "url"),
    ]


@given(st.text())
def test_tokens_cover_all_but_space_at_their_offsets(text):
    tokens = tokenise(text)
    assert all(text[token.start : token.end] == token.text for token in tokens)
    assert "".join(token.text for token in tokens) == "".join(text.split())
