from datetime import UTC, datetime, timedelta

from engine.annotations import AnnotatedPost, Annotation, Mention
from engine.posts import Account, Post, Reference
from engine.threads import joined, threads

ADA, BO = Account("x:1", "ada"), Account("x:2", "bo")


def item(number, text, answers=None, to=ADA, quote=None):
    at = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=number)
    reply = Reference(f"x:{answers}", to) if answers else None
    post = Post(f"x:{number}", ADA, at, text, reply_to=reply, quote_of=quote and Reference("x:0", BO, quote))
    names = [name for name in ("NASA", "Mars", "Louvre") if name in post.content]
    found = [Mention(at := post.content.index(name), at + len(name), "Thing", name, name) for name in names]
    return AnnotatedPost(post, Annotation("en", tuple(found), bytes([number, 100])))


def test_a_thread_is_one_post_in_order_without_the_replies_to_others():
    replies = [item(10 + n, "Thanks", answers=900 + n, to=BO) for n in range(20)]
    parts = [item(3, "to Mars", answers=2), item(1, "So NASA", quote="The Louvre"), item(2, "flies", answers=1)]
    (thread,) = map(joined, threads([*replies, *parts]))
    assert (thread.post.id, thread.post.text) == ("x:1", "So NASA\n\nflies\n\nto Mars")
    assert [thread.post.content[one.start : one.end] for one in thread.annotation.mentions] == [
        "NASA",
        "Mars",
        "Louvre",
    ]
    assert thread.annotation.vector == bytes([3, 127])


def test_a_reply_to_oneself_in_another_conversation_is_no_thread():
    assert not list(threads([item(1, "On Mondays", answers=900, to=BO), item(2, "also on Tuesdays", answers=1)]))
