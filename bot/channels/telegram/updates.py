"""Telegram's updates as the events that the conversation knows."""

from datetime import datetime, timedelta

from telegram import Chat, ChatMember, Message, MessageReactionUpdated, ReactionTypeEmoji, Update

from bot.channels.channel import Received
from bot.messages import Blocked, Incoming, Press, Reacted, Said, Uploaded

# Reactions come only when asked for by name.
WANTED = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY, Update.MESSAGE_REACTION, Update.MY_CHAT_MEMBER)
# Telegram also reports a message as edited when only a reaction or a preview has changed, however much later.
EDITS_COUNT_FOR = timedelta(hours=1)

Event = Said | Press | Reacted | Uploaded | Blocked


def translate(update: Update, bot_name: str, now: datetime) -> Received | None:
    """None for an update that asks nothing of the bot."""
    chat, user = update.effective_chat, update.effective_user
    if not chat:
        return None
    private, address = chat.type == Chat.PRIVATE, f"telegram:{chat.id}"
    event: Event | None = None
    answered: int | None = None
    sent_at, message_id = now, ""
    if message := update.message or update.edited_message:
        sent_at, message_id = message.edit_date or message.date, str(message.message_id)
        if sent_at - message.date > EDITS_COUNT_FOR:
            return None
        answered = message.reply_to_message.message_id if message.reply_to_message else None
        if private:
            event = _content(message, edited=not update.message)
        elif update.message and _is_for(bot_name, message):
            event = Said(message.text or "")
            address += f"/{message.message_thread_id}" if message.is_topic_message else ""
    elif press := update.callback_query:
        event, answered = Press(press.data or "", press.id), press.message.message_id if press.message else None
    elif (reaction := update.message_reaction) and private:
        event, sent_at, answered = _reaction(reaction), reaction.date, reaction.message_id
    elif change := update.my_chat_member:
        absent = (ChatMember.BANNED, ChatMember.LEFT)
        if private:
            event, sent_at = Blocked(change.new_chat_member.status in absent), change.date
        elif chat.type != Chat.CHANNEL and change.old_chat_member.status in absent:
            event = None if change.new_chat_member.status in absent else Said("/start")
    if event is None:
        return None
    language = (user and user.language_code) or ""
    incoming = Incoming(address, event, sent_at, private, language, message_id=message_id)
    return Received(str(update.update_id), incoming, str(answered or ""))


def _content(message: Message, edited: bool) -> Event | None:
    if (file := message.document) and not message.animation:
        return None if edited else Uploaded(file.file_name or "", file.file_size or 0, file.file_id)
    if text := message.text or message.caption or (message.sticker and message.sticker.emoji):
        return Said(text, edited)
    # A live location is edited every few seconds, and the rest is nothing that the person said.
    is_notice = message.pinned_message or message.message_auto_delete_timer_changed or message.chat_background_set
    return None if edited or is_notice else Said("")


def _reaction(change: MessageReactionUpdated) -> Reacted:
    """With Premium a message holds several reactions, of which the one just added says most."""
    old, new = (
        [each.emoji for each in reactions if isinstance(each, ReactionTypeEmoji)]
        for reactions in (change.old_reaction, change.new_reaction)
    )
    added, removed = [emoji for emoji in new if emoji not in old], [emoji for emoji in old if emoji not in new]
    return Reacted((added or new or [""])[-1], (removed or [""])[-1])


def _is_for(bot_name: str, message: Message) -> bool:
    """In a group, only a command that names no other bot, or a mention."""
    text = (message.text or "").lower()
    return f"@{bot_name.lower()}" in text or (text.startswith("/") and "@" not in text.split()[0])
