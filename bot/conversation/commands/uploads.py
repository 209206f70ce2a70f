"""Files sent to the bot: part of an X archive, or an export. They are read in memory and never kept."""

from bot.channels.channel import Rejected
from bot.channels.registry import channel_of
from bot.conversation import limits
from bot.conversation.commands import export, joining
from bot.conversation.i18n import shorten
from bot.conversation.parsing import export_format
from bot.conversation.request import Commit, Next, RequestContext, RequestKind
from bot.conversation.turn import Turn
from bot.messages import Uploaded
from bot.sources.archive.reader import Archive, read_archive
from engine.errors import InputError
from storage.content import posts
from storage.people import profiles, ties


def receive(turn: Turn, upload: Uploaded) -> None:
    if upload.size > limits.UPLOAD_MEGABYTES * 2**20:
        turn.say("upload.too_big", most=limits.UPLOAD_MEGABYTES)
    elif profiles.posts_uploaded(turn.connection, turn.id) >= limits.UPLOADED_POSTS:
        turn.say("limit.uploaded", most=limits.UPLOADED_POSTS)
    elif UPLOAD.ask(turn, name=shorten(upload.name, 60), file_id=upload.file_id):
        turn.progress(turn.words("upload.reading", name=shorten(upload.name, 60)), first=True)


def read_upload(context: RequestContext) -> Commit:
    name = context.details["name"]
    try:
        content = channel_of(context.app, context.subscriber.chat).download(context.details["file_id"])
        if export_format.is_export(content):
            return _restore(context, export_format.read(content))
        archive = read_archive(content)
    except Rejected:
        return lambda turn: turn.conclude(turn.words("upload.not_received", name=name))
    except InputError as error:
        cause = str(error)
        return lambda turn: turn.conclude(turn.words("upload.unreadable", name=name, cause=cause))
    with context.app.db.connect() as connection:
        if len(ties.of(connection, context.subscriber.id)["own"] | {archive.account.key}) > limits.OWN_ACCOUNTS:
            return lambda turn: turn.conclude(turn.words("limit.accounts", most=limits.OWN_ACCOUNTS))
    if context.step(lambda turn: _store(turn, archive)):
        joining.gather_with_progress(context)

    def commit(turn: Turn) -> Next:
        counts = [
            turn.words.text(key, count=len(items))
            for key, items in (("upload.posts", archive.posts), ("upload.likes", archive.likes))
            if items or (key == "upload.posts" and not archive.likes)
        ]
        whose = archive.account.label if archive.account.handle else name
        note = turn.words("upload.read", name=whose, what=turn.words.listing(counts))
        return joining.welcome_next([], [], [note])

    return commit


def _store(turn: Turn, archive: Archive) -> None:
    joining.reopen(turn)
    ties.add(turn.connection, turn.id, "own", [archive.account], claimed=True)
    room = limits.UPLOADED_FOLLOWS - len(ties.of(turn.connection, turn.id)["follows"])
    ties.add(turn.connection, turn.id, "follows", archive.follows[: max(0, room)], claimed=True)
    posts.save_private(turn.connection, turn.id, archive.posts, archive.likes, turn.now)


def _restore(context: RequestContext, document: export_format.Document) -> Commit:
    def store(turn: Turn) -> None:
        export.restore(turn, document)
        joining.reopen(turn)

    if context.step(store):
        joining.gather_with_progress(context)
    return lambda turn: joining.welcome_next([], [], [turn.words("upload.restored", count=len(document.ratings))])


UPLOAD = RequestKind("upload", read_upload, "uploads", cancel_on_stop=True)
