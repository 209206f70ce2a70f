"""/time and /settings."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from babel import Locale

from bot.conversation import limits
from bot.conversation.i18n import LANGUAGES, join, shorten
from bot.conversation.parsing.times import parse_weekdays, parse_when, zone_name
from bot.conversation.turn import Turn, keyboard
from bot.messages import Span
from bot.schedule import local_date, next_digest_at
from engine.text.casing import fold
from storage.people import digests
from storage.people.dialogues import Choice

_MOST_ZONES = 8
_ANY = {"any", "all", "hepsi", "tumu", "herhangi"}


def describe_schedule(turn: Turn) -> list[Span]:
    subscriber = turn.subscriber
    place = zone_name(subscriber.zone, subscriber.language)
    return turn.words("time.schedule", days=_days(turn), time=f"{subscriber.local_time:%H:%M}", zone=place)


def describe_next(turn: Turn) -> list[Span]:
    subscriber = turn.subscriber
    if subscriber.status != "active" or subscriber.next_digest_at is None:
        return turn.words("time.not_joined" if subscriber.status == "joining" else "time.not_running")
    return turn.words("time.next", when=describe_moment(turn, subscriber.next_digest_at))


def describe_moment(turn: Turn, moment: datetime) -> str:
    local = moment.astimezone(ZoneInfo(turn.subscriber.zone))
    ahead = (local.date() - local_date(turn.subscriber, turn.now)).days
    key = {-1: "time.yesterday", 0: "time.today", 1: "time.tomorrow"}.get(ahead, "time.on_day")
    return turn.words.text(key, day=turn.words.day(local.date()), time=f"{local:%H:%M}")


def _days(turn: Turn) -> str:
    days = turn.subscriber.weekdays
    named = {tuple(range(7)): "days.all", tuple(range(5)): "days.work", (5, 6): "days.weekend"}
    if days in named:
        return turn.words.text(named[days])
    return turn.words.text("days.some", days=turn.words.listing(map(turn.words.weekday, days)))


def apply_schedule(turn: Turn, **values: object) -> None:
    """A day has one scheduled digest, so a later hour on a day that has had its own starts tomorrow."""
    turn.reschedule(**values)
    due = turn.subscriber.next_digest_at
    if due and digests.has_scheduled(turn.connection, turn.id, local_date(turn.subscriber, due)):
        turn.change(next_digest_at=next_digest_at(turn.subscriber, due + timedelta(seconds=1)))


def set_time(turn: Turn, typed: str) -> None:
    if not typed:
        turn.ask(join([describe_schedule(turn), turn.words("time.ask")], "\n"), typed="time")
        return
    when = parse_when(typed)
    hour = f"{when.hour:%H:%M} " if when.hour else ""
    if when.unclear or len(when.zones) > 1 or not (when.hour or when.zones):
        zones = when.zones if len(when.zones) <= _MOST_ZONES else ()
        key = "time.which" if zones else "time.which_city" if when.zones else "time.unclear"
        choices = [Choice(_with_clock(turn, zone), f"time {hour}{zone}") for zone in zones]
        turn.ask(turn.words(key, typed=shorten(when.unclear or typed, 60)), choices, typed=f"time_after {hour}")
        return
    before, zone = turn.subscriber, when.zones[0] if when.zones else turn.subscriber.zone
    if when.hour:
        apply_schedule(turn, zone=zone, local_time=when.hour, chose_hour=True)
    elif before.chose_hour:
        apply_schedule(turn, zone=zone)
    else:
        moment = datetime.combine(local_date(before, turn.now), before.local_time, ZoneInfo(before.zone))
        apply_schedule(turn, zone=zone, local_time=moment.astimezone(ZoneInfo(zone)).time())
    done = join([describe_schedule(turn), describe_next(turn)], " ")
    if not turn.subscriber.chose_hour or (zone == "UTC" and not when.zones):
        turn.ask(join([done, turn.words("time.ask_zone" if when.hour else "time.ask_hour")], "\n"), typed="maybe_time")
    else:
        turn.send(done)


def set_time_after_question(turn: Turn, text: str) -> None:
    """The hour understood so far, if any, and then their answer, whose own hour wins."""
    earlier, _, answer = text.partition(" ")
    known = re.fullmatch(r"\d\d:\d\d", earlier)
    set_time(turn, answer.strip() if known and parse_when(answer).hour else text.strip())


def is_time(typed: str) -> bool:
    when = parse_when(typed)
    return bool(when.hour or (when.zones and not when.unclear))


def offer_time(turn: Turn) -> None:
    subscriber = turn.subscriber
    when = {"time": f"{subscriber.local_time:%H:%M}", "zone": zone_name(subscriber.zone, subscriber.language)}
    turn.ask(turn.words("time.offer", **when), typed="maybe_time", silent=True)


def _with_clock(turn: Turn, zone: str) -> str:
    now = turn.now.astimezone(ZoneInfo(zone)).time()
    return turn.words.text("time.zone_now", zone=zone_name(zone, turn.subscriber.language), time=f"{now:%H:%M}")


def settings(turn: Turn, typed: str) -> None:
    name, value = [*re.split(r"[\s:=]+", typed, maxsplit=1), ""][:2]
    if not name:
        _show(turn)
    elif change := next((change for names, change in _SETTINGS.items() if fold(name) in names.split()), None):
        change(turn, value)
    elif parse_weekdays(typed):
        _set_days(turn, typed)
    else:
        turn.send(turn.words("settings.unknown", typed=shorten(name, 40)), turn.words("settings.how"))


def _show(turn: Turn, heading: str = "settings.title") -> None:
    words, subscriber = turn.words, turn.subscriber
    names = Locale(subscriber.language).languages
    posts = words.listing(names.get(code, code) for code in subscriber.post_languages) or words.text("settings.any")
    lines = [
        words(heading),
        join([describe_schedule(turn), describe_next(turn)], " "),
        words("settings.size", count=subscriber.page_size),
        words("settings.posts", languages=posts),
        words("settings.language", language=LANGUAGES[subscriber.language]),
    ]
    if turn.features.buttons:
        topics = ("time", "days", "size", "posts", "language")
        choices = [Choice(words.text(f"settings.button_{topic}"), f"settings {topic}") for topic in topics]
        turn.send(join(lines, "\n"), buttons=keyboard(choices), **turn.in_place("settings"))
    else:
        turn.send(join(lines, "\n"), words("settings.how") if heading == "settings.title" else "")


def _choose(turn: Turn, topic: str, wrong: str, options: dict[str, str]) -> None:
    complaint = turn.words("settings.unclear", typed=shorten(wrong, 40)) if wrong else ""
    question = join([complaint, turn.words(f"settings.ask_{topic}", most=limits.PAGE_SIZE)], " ")
    choices = [Choice(label, f"settings {topic} {value}") for value, label in options.items()]
    # Numbered choices of numbers would be a riddle.
    listed = choices if turn.features.buttons or topic != "size" else []
    turn.ask(question, listed, typed=f"settings {topic}", **turn.in_place("settings"))


def _set_size(turn: Turn, typed: str) -> None:
    found = re.fullmatch(r"(\d{1,3})(?: [^\W\d]+)?", typed)
    if found and 1 <= int(found[1]) <= limits.PAGE_SIZE:
        turn.change(page_size=int(found[1]))
        _show(turn, "settings.saved")
    else:
        _choose(turn, "size", typed, {size: size for size in ("3", "5", "10", "15", "20")})


def _set_days(turn: Turn, typed: str) -> None:
    if days := parse_weekdays(typed):
        apply_schedule(turn, weekdays=days)
        _show(turn, "settings.saved")
    else:
        options = {"daily": "all", "weekdays": "work", "weekends": "weekend"}
        _choose(turn, "days", typed, {value: turn.words.text(f"days.button_{key}") for value, key in options.items()})


@cache
def _language_codes() -> dict[str, str]:
    named = [(code, name) for ours in LANGUAGES for code, name in Locale(ours).languages.items() if len(code) == 2]
    return {fold(word): code for code, name in named for word in (code, name)}


def _set_post_languages(turn: Turn, typed: str) -> None:
    named = [word for word in re.findall(r"\w+", fold(typed)) if word not in ("and", "ve", "only", "sadece")]
    is_any = bool(_ANY.intersection(named))
    if is_any or (named and all(word in _language_codes() for word in named)):
        turn.change(post_languages=() if is_any else tuple(dict.fromkeys(_language_codes()[word] for word in named)))
        _show(turn, "settings.saved")
    else:
        _choose(turn, "posts", typed, {"any": turn.words.text("settings.button_any"), **LANGUAGES})


def set_language(turn: Turn, typed: str) -> None:
    if (code := _language_codes().get(fold(typed).strip(" .!"))) in LANGUAGES:
        turn.change(language=code)
        if turn.subscriber.status == "joining":
            turn.ask(turn.words("join.ask"), typed="subscribe")
        else:
            _show(turn, "settings.saved")
    else:
        _choose(turn, "language", typed, LANGUAGES)


_SETTINGS: dict[str, Callable[[Turn, str], None]] = {
    "time hour zone timezone saat": set_time,
    "size count boyut sayi": _set_size,
    "days day gun gunler": _set_days,
    "posts languages gonderi gonderiler diller": _set_post_languages,
    "language lang dil": set_language,
}
