"""/stats: how well digests have matched one subscriber's ratings."""

from collections import defaultdict
from datetime import date, timedelta

from bot.conversation.i18n import Words, join
from bot.conversation.request import Commit, RequestContext, RequestKind
from bot.conversation.turn import Turn
from bot.digests.rating import quality
from bot.messages import Attachment
from bot.schedule import local_date
from storage.people import digests, profiles
from storage.people.digests import RatedCard

MEASURES = ("liked", "accuracy", "ndcg")
MOST_POINTS = 26
"""With ratings on more days than this, the chart shows this many weeks."""


def show(turn: Turn, _typed: str) -> None:
    words, rated = turn.words, digests.rated_cards(turn.connection, turn.id)
    if not rated:
        turn.say("stats.none")
        return
    measured = quality(rated)
    lines = [words("stats.title", rated=len(rated), count=profiles.cards_sent(turn.connection, turn.id))]
    for name in MEASURES:
        if (value := getattr(measured, name)) is not None:
            lines.append(words(f"stats.{name}", value=words.percent(value)))
    has_chart = len({local_date(turn.subscriber, card.sent_at) for card in rated}) > 1
    turn.send(join(lines, "\n"), words("stats.chart_later") if turn.features.files and not has_chart else "")
    if turn.features.files and has_chart:
        CHART.ask(turn)


def draw(context: RequestContext) -> Commit:
    from bot.conversation.rendering.pictures import quality_chart

    with context.app.db.connect() as connection:
        rated = digests.rated_cards(connection, context.subscriber.id)
    if not rated:
        return lambda _turn: None
    days = [local_date(context.subscriber, card.sent_at) for card in rated]
    is_weekly = len(set(days)) > MOST_POINTS
    periods: defaultdict[date, list[RatedCard]] = defaultdict(list)
    for day, card in zip(days, rated, strict=True):
        periods[day - timedelta(days=day.weekday() * is_weekly)].append(card)
    shown = sorted(periods)[-MOST_POINTS:]
    words, measured = Words(context.subscriber.language), [quality(periods[start]) for start in shown]
    series = {words.text(f"stats.line_{name}"): [getattr(one, name) for one in measured] for name in MEASURES}
    chart = Attachment("picture", "stats.png", quality_chart(words, shown, series))
    return lambda turn: turn.send(attachment=chart, silent=True)


CHART = RequestKind("chart", draw, "reports")
