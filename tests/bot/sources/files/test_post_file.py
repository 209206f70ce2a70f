import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.sources.files.post_file import account, read_posts, read_texts
from bot.sources.files.source import FileSource
from bot.sources.source import SourceError
from engine.errors import InputError

LINE = {"id": "7", "author": "Ada", "created_at": "2020-10-25T18:32:40Z", "text": "Hi @Bo. See https://a.example/x."}
WHEN = datetime(2020, 10, 25, 18, 32, 40, tzinfo=UTC)


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        path = tmp_path / "posts.jsonl"
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return path

    return write


def test_handles_and_links_are_found_in_the_text(write):
    (post,) = read_posts(write({**LINE, "quote_of": {"id": 5, "author": "@CY", "text": "Yes"}, "unknown": 1}))
    assert (post.id, post.author.key, post.author.handle) == ("file:7", "file:ada", "Ada")
    assert [one.key for one in post.mentioned] == ["file:bo"]
    assert [link.url for link in post.links] == ["https://a.example/x"]
    assert (post.quote_of.id, post.quote_of.author.key) == ("file:5", "file:cy")


def test_half_an_emoji_in_any_field_becomes_a_replacement_mark(write, clock):
    source = FileSource([write({**LINE, "text": "🚀 cut \ud83d", "author_name": "Ada \ud83d"})], clock)
    (page,) = source.fetch(source.resolve("ada"), "", WHEN, 10)
    assert (page.posts[0].text, page.account.name) == ("🚀 cut \ufffd", "Ada \ufffd")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bom_line_ends_and_blank_lines_change_nothing(write, tmp_path, pack):
    saved = tmp_path / "saved"
    saved.write_bytes(pack(f"\r\n  {json.dumps(LINE)} \r\n\r\n".encode("utf-8-sig")))
    assert list(read_posts(saved)) == list(read_posts(write(LINE)))


@pytest.mark.parametrize(
    "written",
    [
        "2020-10-25 18:32:40",
        "2020-10-25T21:32:40+03:00",
        "Sun Oct 25 18:32:40 +0000 2020",
        "25 October 2020 6:32:40 pm UTC",
        "25/10/2020 18:32:40",
        "25 October 2020 21:32:40 UTC+3",
        "25 Ekim 2020 19:32:40 CET",
        1603650760,
        "1603650760000",
    ],
)
def test_times_are_read_as_people_write_them(write, written):
    assert next(read_posts(write({**LINE, "created_at": written}))).created_at == WHEN


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": ', "not one JSON object"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ({"id": "8", "text": "no author"}, "author"),
        ({**LINE, "author": " "}, "author is empty"),
        ({**LINE, "created_at": "05/10/2020"}, "day or the month first"),
        ({**LINE, "created_at": 20201025}, "too small for a Unix time"),
        ({**LINE, "created_at": "18:32"}, "created_at"),
        ({**LINE, "created_at": "Oct 25 2020 18:32 IST"}, "not a time"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_is_named_with_its_cause(write, line, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        list(read_posts(write(LINE, "", line)))


def test_null_stands_for_any_optional_field(write):
    nulls = {"links": [{"url": "https://a.example/x", "title": None}], "counts": {"likes": None}, "warning": None}
    assert list(read_posts(write(LINE | nulls))) == list(read_posts(write(LINE)))
    (post,) = read_posts(write(LINE | {"media": [{"url": "u", "alt": None}], "counts": {"likes": 2, "replies": None}}))
    assert (post.media[0].alt, post.counts.likes, post.counts.replies) == ("", 2, 0)


def test_a_handle_is_one_account_however_its_accents_are_stored():
    assert account("Zoe\u0308").key == account("zo\xeb").key


def test_an_array_is_told_from_json_lines(write):
    with pytest.raises(InputError, match="not an array"):
        list(read_posts(write("[", LINE, "]")))


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(json.dumps(LINE).encode())[:30])
    (tmp_path / "wide").write_text(json.dumps(LINE), encoding="utf-16")
    for name, cause in [("absent", "No such file"), ("cut.gz", "cut-off"), ("wide", "not UTF-8")]:
        with pytest.raises(InputError, match=cause):
            list(read_texts(tmp_path / name))


def test_the_source_serves_a_post_when_its_time_comes_and_notices_changes(write, clock):
    clock.time = WHEN
    later = {**LINE, "id": "8", "created_at": (WHEN + timedelta(hours=1)).isoformat()}
    source, long_ago = FileSource([write(LINE, later)], clock), WHEN - timedelta(days=9)
    ada = source.resolve("ADA")
    (page,) = source.fetch(ada, "", long_ago, 10)
    assert [post.id for post in page.posts] == ["file:7"]
    assert not list(source.fetch(ada, page.cursor, long_ago, 10))
    clock.advance(hours=1)
    assert next(source.fetch(ada, page.cursor, long_ago, 10)).posts[-1].id == "file:8"
    write(later)
    assert source.gone(["file:7", "file:8"]) == {"file:7"}
    with pytest.raises(SourceError, match="no author named bo"):
        source.resolve(account("bo").handle)


def test_the_last_line_with_an_id_counts_and_a_quoted_post_is_not_gone(write, clock):
    clock.time = WHEN
    quoting = {**LINE, "text": "Second try", "quote_of": {"id": "5", "author": "Cy"}}
    source = FileSource([write(LINE, quoting)], clock)
    (page,) = source.fetch(account("ada"), "", WHEN, 10)
    assert [post.text for post in page.posts] == ["Second try"]
    assert source.gone(["file:5", "file:6", "file:7"]) == {"file:6"}


def test_a_broken_file_says_nothing_of_what_is_gone_until_it_is_mended(write, clock):
    source = FileSource([write(LINE)], clock)
    assert not source.gone(["file:7"])
    write({**LINE, "id": "8"}, "{")
    for _ in range(2):
        with pytest.raises(SourceError, match="line 2"):
            source.gone(["file:7"])
    write({**LINE, "id": "8"})
    assert source.gone(["file:7", "file:8"]) == {"file:7"}
