import json
import subprocess
import sys

import pytest

from bot.logs import secret_hider
from bot.settings import Settings
from engine.errors import InputError
from storage.database.connection import open_database

SCRIPT = """
import logging, warnings, structlog
from bot import logs
from bot.settings import Settings

settings = Settings.load()
logs.configure(settings)
token, database = settings.telegram_bot_token.get_secret_value(), settings.database
logging.getLogger("httpx").info("POST /bot%s/getMe", token)
logging.getLogger("tweepy.client").debug("someone's direct message")
logging.getLogger("unforeseen").debug("GET /file/bot%s", token.replace(":", "%3A"))
structlog.get_logger().debug("own", nested={"url": database, "decoded": "pass/word"}, key="feed:https://example.org/a-secret")
warnings.warn(settings.x_bearer_token.get_secret_value())
raise ValueError(token)
"""


def test_no_secret_reaches_the_log_by_any_route_at_the_lowest_level(monkeypatch):
    monkeypatch.setenv("QUARTILE_LOG_LEVEL", "DEBUG")
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123456:telegram-secret")
    monkeypatch.setenv("X_BEARER_TOKEN", "AAAA%2Fbearer-secret")
    monkeypatch.setenv("DATABASE_URL", "postgresql://quartile:pass%2Fword@127.0.0.1/quartile")
    log = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True).stderr
    assert [json.loads(line)["level"] for line in log.splitlines()] == ["debug", "debug", "warning", "critical"]
    assert all("[hidden]" in line for line in log.splitlines())
    assert not [word for word in ("-secret", "pass%2Fword", "pass/word") if word in log]


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org/feeds/a-secret.xml",
        "feed:https://example.org?key=a-secret",
        "feed:https://ada:a-secret@example.org/a-secret",
        "HTTP://a-secret@example.org/it's/a-secret",
    ],
)
def test_only_the_host_of_a_quoted_address_is_kept(address):
    invite = "https://t.me/a_bot?start=code"
    line = secret_hider(Settings.load())(json.dumps({"cause": f"Cannot read {address} now", "link": invite}))
    assert "secret" not in line
    assert "example.org" in json.loads(line)["cause"]
    assert json.loads(line)["link"] == invite


@pytest.mark.parametrize("password", ["a@secret", "a@/secret"])
def test_a_database_password_with_a_bare_at_sign_is_not_repeated_as_a_host(password):
    with pytest.raises(InputError, match="%40") as raised:
        open_database(f"postgresql://quartile:{password}@127.0.0.1:1/quartile")
    assert "secret" not in str(raised.value)
