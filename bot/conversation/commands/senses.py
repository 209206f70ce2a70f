"""Lets a subscriber say which meaning of an ambiguous interest is theirs."""

from collections.abc import Collection

from bot.conversation.commands.preferences import Subject, drop, put, subject_of
from bot.conversation.turn import Turn
from engine.annotations import Sense
from engine.knowledge.keys import split_key
from engine.readers import Preference
from storage.people import preferences
from storage.people.dialogues import Choice

WORTH_ASKING = 0.15
"""The least share of a word's second meaning at which the bot asks by itself."""


def choices(turn: Turn, subject: Subject) -> list[Choice]:
    """The meanings that this typed interest could be switched to."""
    typed = _typed(turn, subject.tag)
    senses = typed.annotation.senses if typed and typed.annotation else ()
    return [
        Choice(_name(sense), f"sense {subject.tag} {number}")
        for number, sense in enumerate(senses)
        if len(senses) > 1 and sense.key != subject.key
    ]


def offer(turn: Turn, labels: Collection[str]) -> None:
    """For those of these new interests that are really ambiguous. Numbered choices would displace another question."""
    for typed in preferences.of(turn.connection, turn.id) if turn.features.buttons else ():
        senses = typed.annotation.senses if typed.annotation and typed.stance == "more" else ()
        if typed.label in labels and len(senses) > 1 and senses[1].share >= WORTH_ASKING:
            turn.offer(turn.words("sense.ask", name=typed.label), choices(turn, subject_of(typed)), silent=True)


def choose(turn: Turn, data: str) -> None:
    tag, _, number = data.partition(" ")
    typed = _typed(turn, tag)
    senses = typed.annotation.senses if typed and typed.annotation else ()
    if typed and (chosen := {str(place): sense for place, sense in enumerate(senses)}.get(number)):
        drop(turn, subject_of(typed))
        put(turn, Subject("entity", chosen.key, typed.label), "more")
        turn.say("sense.chosen", name=typed.label, meaning=_name(chosen))
    else:
        turn.confirm(turn.words("interests.gone"))


def _name(sense: Sense) -> str:
    title = split_key(sense.key)[1]
    return title if title.endswith(")") or not sense.description else f"{title} ({sense.description})"


def _typed(turn: Turn, tag: str) -> Preference | None:
    stated = preferences.of(turn.connection, turn.id)
    return next((one for one in stated if one.stance == "more" and subject_of(one).tag == tag), None)
