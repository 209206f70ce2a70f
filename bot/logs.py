"""Structured logs on standard error, with secrets removed from the finished line."""

import logging
import re
import sys
import threading
from collections.abc import Callable
from urllib.parse import quote, unquote

import structlog
from pydantic import SecretStr

from bot.settings import Settings

HIDDEN = "[hidden]"
# Below warnings these print tokens, request addresses and people's messages.
_TALKATIVE = (
    *("alembic", "apscheduler", "asyncio", "httpcore", "httpx", "matplotlib", "oauthlib", "PIL", "procrastinate"),
    *("psycopg", "requests_oauthlib", "sqlalchemy", "telegram", "tweepy", "urllib3"),
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:(\S+)@|[?&](?:ssl)?password=([^&\s]+)")
_PASSWORD = re.compile(r"""(://[^/:@\s"]*:)[^\s/"]+(?=@)""")
# All of a web address but its host, since a private feed's is its password and any error may quote one.
_WEB_ADDRESS = re.compile(r"""(https?://)(?:[^/?#\s"]*@)?([^/?#\s"\\]*)([/?#][^\s"\\]+)?""", re.I)
# Hiding a password such as "a" wherever it occurs would only garble the log.
_SHORTEST_SECRET = 6


def secret_hider(settings: Settings) -> Callable[[str], str]:
    secrets = {value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)}
    secrets.discard(settings.database)
    secrets |= {part for found in _URL_PASSWORD.findall(settings.database) for part in found}
    if token := settings.telegram_bot_token:
        secrets.add(token.get_secret_value().partition(":")[2])
    spellings = {form for secret in secrets for form in (secret, quote(secret, safe=""), unquote(secret))}
    exact = [re.escape(form) for form in sorted(spellings, key=len, reverse=True) if len(form) >= _SHORTEST_SECRET]
    known = re.compile("|".join(exact) or "(?!)")
    services = (
        settings.telegram_api_url,
        settings.x_api_url,
        settings.quartile_bluesky_url,
        settings.quartile_dumps_url,
    )
    public = tuple(f"{url}/" for url in ("https://t.me", *services) if "@" not in url)

    def host_only(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith(public) else f"{found[1]}{found[2]}{f'/{HIDDEN}' if found[3] else ''}"

    return lambda text: _WEB_ADDRESS.sub(host_only, _PASSWORD.sub(rf"\1{HIDDEN}", known.sub(HIDDEN, text)))


def configure(settings: Settings) -> None:
    """Readable lines on a terminal, JSON Lines elsewhere. Libraries' logs and warnings take the same way out."""
    hide = secret_hider(settings)
    shared: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(default=str)
    )

    class Formatter(structlog.stdlib.ProcessorFormatter):
        def format(self, record: logging.LogRecord) -> str:
            return hide(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(processors=[Formatter.remove_processors_meta, render], foreign_pre_chain=shared))
    level = logging.getLevelNamesMapping()[settings.quartile_log_level.upper()]
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    # When a handler fails, as on a full disk, logging would print the record as it came.
    logging.raiseExceptions = False
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(max(level, logging.WARNING))
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, Formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    sys.excepthook = lambda *failure: logging.getLogger().critical("crashed", exc_info=failure)
    threading.excepthook = lambda failure: logging.getLogger().critical("thread_crashed", exc_info=failure.exc_value)
