import pytest

from engine.text.links import page_key, web_link, without_tracking


@pytest.mark.parametrize(
    "url",
    [
        "http://www.Example.org/story/?page=2&id=7#top",
        "https://amp.example.org:443/story?id=7&utm_source=a&page=2&smid=b&mc_cid=c",
        "https://example.org/story?ref=rss&id=7&page=2&fbclid",
    ],
)
def test_spellings_of_one_page_share_a_key(url):
    assert page_key(url) == "example.org/story?id=7&page=2"


def test_a_field_that_a_server_may_need_is_kept_for_fetching():
    assert without_tracking("ref=main&utm_medium=x&ocid=1&format=atom") == ["ref=main", "format=atom"]


@pytest.mark.parametrize("url", [None, "javascript:alert(1)", "tg://resolve", "https:///a", "https://example.org is"])
def test_only_web_links_are_shown(url):
    assert web_link(url) == ""


def test_a_relative_link_is_made_absolute():
    assert web_link(" ../a b ", "https://example.org/news/today/") == "https://example.org/news/a%20b"
