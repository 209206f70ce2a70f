import io
from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import replace
from PIL import Image

from bot.conversation.i18n import Words, plain
from bot.conversation.rendering.cards import LONGEST_TEXT, card_buttons, card_spans, card_text
from bot.conversation.rendering.pictures import Node, interest_graph, quality_chart
from bot.messages import Span
from engine.annotations import AnnotatedPost, Annotation
from engine.posts import Account, Link, Media, Post, Reference
from engine.reasons import Reason
from storage.people.digests import Card

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
ADA, BO, CY = Account("x:1", "ada", "Ada Park"), Account("x:2", "bo"), Account("x:3", "cy")
REASONS = (
    Reason("you_share", 3, "x:1", "@ada"),
    Reason("entity", 2, "NASA", "NASA", "own_posts"),
    Reason("entity", 1, "Jupiter", "Jupiter", "own_posts"),
)


def card(text="Europa Clipper is on course.", author=ADA, sharers=(), **fields):
    post = Post("x:9", author, NOW - timedelta(hours=3), text, **fields)
    return Card(AnnotatedPost(post, Annotation("en", ())), sharers, 8, REASONS, REASONS, (), False)


def test_a_card_as_plain_text():
    assert card_text(card(sharers=(BO, CY), url="https://x.com/ada/status/9"), NOW).splitlines() == [
        "Ada Park @ada · 3 h ago · shared by @bo and @cy",
        "Europa Clipper is on course.",
        "https://x.com/ada/status/9",
        "Why: you post about NASA and Jupiter · you share or like @ada",
    ]


def test_a_repost_is_credited_and_linked_to_its_writer():
    original = Reference("x:5", ADA, url="https://x.com/ada/status/5", created_at=NOW - timedelta(days=2))
    repost = card(author=BO, sharers=(BO,), repost_of=original, url="https://x.com/bo/status/9")
    assert card_text(repost, NOW).startswith("Ada Park @ada · 2 days ago · shared by @bo")
    assert card_buttons(Words(), repost)[1][0].url == original.url


def test_quotes_and_link_cards_are_shown():
    quoting = card(
        "So true", quote_of=Reference("x:5", BO, "The Louvre reopens"), links=(Link("https://a.example", "Art"),)
    )
    assert "So true\nArt https://a.example\n> @bo: The Louvre reopens" in card_text(quoting, NOW)


def test_a_feed_story_has_its_headline_in_bold():
    story = card(
        "Rain due\n\nBring a coat.", url="https://a.example/1", links=(Link("https://a.example/1", "Rain due"),)
    )
    story = replace(story, item=replace(story.item, post=replace(story.item.post, id="feed:1")))
    spans = card_spans(Words(), story, NOW)
    assert Span("Rain due", "bold") in spans
    assert "\nRain due\nBring a coat.\n" in plain(spans)


def test_a_long_post_is_cut_only_where_the_rest_is_a_link_away():
    text = "word " * 2000 + "end"
    linked = card_spans(Words(), card(text, url="https://x.com/ada/status/9"), NOW, LONGEST_TEXT)
    assert len(plain(linked)) < 4096
    assert any(span.url and "read the rest" in span.text for span in linked)
    assert text in plain(card_spans(Words(), card(text), NOW, LONGEST_TEXT))


def test_a_content_warning_hides_the_text_and_its_picture():
    spans = card_spans(Words(), card("Ending", warning="Spoilers", media=(Media("https://a.example/1", "Scene"),)), NOW)
    assert "⚠️ Spoilers" in plain(spans)
    assert [span.text for span in spans if span.style == "spoiler"] == ["Ending", "[picture: Scene]"]


def test_only_web_links_become_buttons():
    assert [button.label for button in card_buttons(Words(), card(url="javascript:alert(1)"))[1]] == ["⋯"]


@pytest.mark.parametrize("count", [3, 3000])
def test_the_graph_keeps_any_names_inside_its_margins(count):
    names = ["W" * 90, "İstanbul Büyükşehir Belediyesi Şişli", "$\\bad{ and $", "東京 🚀", "\n"]
    nodes = [Node(names[n % 5], "Person", 1 / (n + 1), {names[n % 4]: 0.1}) for n in range(count)]
    picture = Image.open(io.BytesIO(interest_graph(Words("tr"), nodes, count))).convert("L")
    width, height = picture.size
    assert height < 1.5 * width
    assert picture.getextrema()[0] < 100
    assert (
        picture.crop((0, 0, 8, height)).getextrema()
        == picture.crop((width - 8, 0, width, height)).getextrema()
        == (255, 255)
    )


def test_the_chart_takes_gaps():
    days = [date(2026, 3, day) for day in (1, 2, 9)]
    drawn, empty = (quality_chart(Words(), days, {"a": [1, value, 0], "b": [None] * 3}) for value in (1, None))
    assert drawn != empty
