"""What `quartile doctor` says of X's keys and budget. It costs nothing."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from bot.alerts import Finding
from bot.settings import Settings
from bot.sources.source import SourceError
from bot.sources.x.api import USER_KEYS, Api
from bot.sources.x.budget import Budget, Payer
from bot.sources.x.wire import Answer
from storage.content.spend import Day, dollars

_USER_KEYS = ("x_api_key", "x_api_secret", "x_access_token", "x_access_token_secret")


def keys(settings: Settings, api: Api) -> Iterator[Finding]:
    missing = [name.upper() for name in _USER_KEYS if not getattr(settings, name)]
    if not missing:
        text = "The four keys for DMs are set. X charges for trying them, so that waits for `quartile run`."
        yield Finding("ok", text)
    elif len(missing) < len(_USER_KEYS):
        yield Finding("problem", f"Not set: {', '.join(missing)}.", f"Set all four of {USER_KEYS}, or none.")
    elif not settings.x_bearer_token:
        yield Finding("ok", "Off. Bluesky, Mastodon, feeds and X archives need no key.")
    if settings.x_bearer_token:
        yield _bearer_token(api)


def _bearer_token(api: Api) -> Finding:
    try:
        # X bills for posts and users read, and this answer has neither.
        api.get(Payer(), "/2/usage/tweets", {}, Answer[dict[str, Any]])
    except SourceError as error:
        if error.problem == "credentials":
            return Finding("problem", str(error))
        return Finding("note", f"The token could not be tried. {error}", "Check the network and X_API_URL, or wait.")
    return Finding("ok", "X accepts X_BEARER_TOKEN.")


def spending(budget: Budget, days: Sequence[Day], today: date, looked_back: int) -> Finding:
    spent = sum(day.total for day in days if day.day == today)
    state = f"{dollars(spent)} of today's {dollars(budget.total)} for X is spent."
    remedy = f"Raise X_DAILY_BUDGET; a subscriber on X uses up to {dollars(budget.cap(new=False))} a day."
    if not budget.total:
        return Finding("problem", "X_DAILY_BUDGET is 0, so X is never used.", remedy)
    if short := sum(day.ran_out for day in days):
        return Finding("note", f"{state} It ran out on {short} of the last {looked_back} days.", remedy)
    return Finding("ok", state)
