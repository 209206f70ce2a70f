"""/export, and restoring a profile from what it wrote."""

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from bot.channels.registry import features_of
from bot.conversation import limits
from bot.conversation.app import ChatApp
from bot.conversation.commands.timing import apply_schedule
from bot.conversation.i18n import language_for
from bot.conversation.parsing import export_format
from bot.conversation.rendering.cards import link_of
from bot.conversation.request import Commit, RequestContext, RequestKind
from bot.conversation.turn import Turn
from bot.messages import Attachment
from bot.sources.registry import SourcesApp
from engine.annotations import Annotation, Mention
from engine.knowledge.keys import dbpedia_url, wikipedia_url
from engine.posts import Post, local_id, source_of
from engine.readers import Preference, Rating
from engine.reasons import Interest
from storage.content import accounts, annotations, posts, search
from storage.people import interests, preferences, profiles, ratings, ties
from storage.people.subscribers import Subscriber

INTERESTS_IN_A_DM = 20
_ROLES: tuple[ties.Role, ...] = ("own", "follows", "chosen", "dropped")


def ask(turn: Turn, _typed: str) -> None:
    EXPORT.ask(turn)


def write(context: RequestContext) -> Commit:
    with context.app.db.connect() as connection:
        document = describe(context.app, connection, context.subscriber)
    if metered := features_of(context.app, context.subscriber.chat).metered:
        # Text is paid for by the message, so it holds only the strongest of what a restore derives again.
        document = replace(document, interests=document.interests[:INTERESTS_IN_A_DM], friends=[])
    file = Attachment("document", "quartile-export.json", encode(document, compact=metered))

    def commit(turn: Turn) -> None:
        key = "export.caption" if turn.features.files else "export.as_text"
        turn.send(turn.words(key, count=len(document.ratings)), attachment=file)

    return commit


def encode(document: export_format.Document, compact: bool = False) -> bytes:
    content = msgspec.json.encode(document)
    readable = msgspec.json.format(content) + b"\n"
    # It must be small enough to be uploaded again.
    return content if compact or len(readable) > limits.UPLOAD_MEGABYTES * 10**6 else readable


def describe(app: ChatApp, connection: sa.Connection, subscriber: Subscriber) -> export_format.Document:
    tied, ranks = ties.of(connection, subscriber.id), interests.friends_of(connection, subscriber.id)
    known = accounts.by_keys(connection, set(ranks).union(*tied.values()))
    schedule = subscriber.zone, subscriber.local_time, subscriber.weekdays
    own, liked = (
        posts.newest(connection, posts.uploaded_by(subscriber.id, role), export_format.MOST_POSTS)
        for role in ("own", "liked")
    )
    strongest = interests.top(connection, subscriber.id)
    with_articles = app.titles.with_articles(interest.key for interest in strongest)
    return export_format.Document(
        export_format.FORMAT,
        export_format.VERSION,
        app.now(),
        export_format.Settings(subscriber.language, *schedule, subscriber.page_size, subscriber.post_languages),
        export_format.Accounts(*([known[key] for key in sorted(tied[role]) if key in known] for role in _ROLES)),
        [
            export_format.StatedPreference(p.kind, p.key, p.label, p.stance, p.set_at)
            for p in preferences.of(connection, subscriber.id)
        ],
        [_rated(app, rating) for rating in ratings.of(connection, subscriber.id, "", export_format.MOST_RATINGS)],
        [_weighted(interest, interest.key in with_articles) for interest in strongest],
        [export_format.Friend(known[key], rank) for key, rank in ranks.items() if key in known],
        list(own),
        list(liked),
    )


def _rated(app: SourcesApp, rating: Rating) -> export_format.Rated:
    post, source = rating.item.post, source_of(rating.item.post.original_id)
    named = [
        export_format.Named(one.key, one.name, one.type, one.start, one.end) for one in rating.item.annotation.mentions
    ]
    text = "" if source in app.sources and not app.sources[source].text_may_be_kept else post.content.strip()
    return export_format.Rated(
        local_id(post.original_id), rating.value, source, rating.rated_at, post.writer, named, link_of(post), text
    )


def _weighted(interest: Interest, has_article: bool) -> export_format.Weighted:
    key = interest.key
    urls = (wikipedia_url(key), dbpedia_url(key) or "") if has_article else ("", "")
    return export_format.Weighted(key, interest.name, interest.type, interest.weight, *urls)


def restore(turn: Turn, document: export_format.Document) -> None:
    """Add the document to the profile. Where both speak of one thing, the later word stands."""
    connection, settings, now = turn.connection, document.settings, turn.now
    apply_schedule(
        turn,
        language=language_for(settings.language),
        zone=settings.zone,
        chose_hour=True,
        local_time=settings.time.replace(second=0, microsecond=0),
        weekdays=tuple(sorted(set(settings.weekdays))),
        page_size=settings.page_size,
        post_languages=settings.post_languages,
    )
    tied, most = ties.of(connection, turn.id), {"own": limits.OWN_ACCOUNTS, "chosen": limits.FOLLOWS}
    for role in _ROLES:
        new = [account for account in getattr(document.accounts, role) if account.key not in tied[role]]
        room = most.get(role, limits.UPLOADED_FOLLOWS) - len(tied[role])
        ties.add(connection, turn.id, role, new[: max(0, room)], claimed=True)
    stated = {(one.kind, one.key): one.set_at for one in preferences.of(connection, turn.id)}
    for one in document.preferences:
        set_at, earlier = min(one.set_at, now), stated.get((one.kind, one.key))
        if set_at > earlier if earlier else len(stated) < limits.PREFERENCES:
            preferences.put(connection, turn.id, Preference(one.kind, one.key, one.label, one.stance, set_at))
            stated[one.kind, one.key] = set_at
    posts.save_private(connection, turn.id, document.uploaded_posts, document.uploaded_likes, now)
    _restore_ratings(turn, document.ratings)
    turn.profile_changed()


def _restore_ratings(turn: Turn, exported: list[export_format.Rated]) -> None:
    """A rating rests on the post as this bot knows it, or else on a private copy of what the document says."""
    connection, now = turn.connection, turn.now
    current = profiles.rating_times(connection, turn.id)
    rated = {f"{one.source}:{one.post}": one for one in exported}
    rated = {key: one for key, one in rated.items() if key not in current or one.rated_at > current[key]}
    rows = search.annotated_rows(connection, rated)
    copies = {posts.private_id(turn.id, key): key for key in rated.keys() - rows.keys()}
    bodies = [
        Post(key, rated[key].author, min(rated[key].rated_at, now), rated[key].text, url=rated[key].url)
        for key in copies.values()
    ]
    posts.save_private(connection, turn.id, (), (), now, rated=bodies)
    textless = {
        row: Annotation("", tuple(Mention(e.start, e.end, e.type, e.key, e.name) for e in rated[key].entities))
        for row, key in copies.items()
        if not rated[key].text
    }
    annotations.save(connection, textless, "restored", "", now)
    posts.mark_textless(connection, textless)
    rows |= {key: row for row, key in copies.items()}
    for key, one in rated.items():
        ratings.put(connection, turn.id, key, rows[key], one.rating, min(one.rated_at, now))


EXPORT = RequestKind("export", write, "reports")
