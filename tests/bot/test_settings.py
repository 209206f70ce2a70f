import pytest

from bot.settings import Settings
from engine.errors import InputError


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("QUARTILE_WIKIS", "QUARTILE_FEEDS"):
        monkeypatch.delenv(name)
    return tmp_path / ".env"


def test_a_file_saved_on_windows_reads_like_a_clean_one(env_file):
    lines = ["telegram_bot_token = '1:a'", "", "QUARTILE_SIGNUP=Open ", "QUARTILE_WIKIS=simplewiki, trwiki"]
    env_file.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    settings = Settings.load()
    assert settings.telegram_bot_token.get_secret_value() == "1:a"
    assert (settings.quartile_signup, settings.quartile_wikis) == ("open", ("simplewiki", "trwiki"))


def test_an_empty_list_means_none_and_any_other_empty_value_the_default(env_file):
    names = [
        "QUARTILE_WIKIS",
        "QUARTILE_FEEDS",
        "X_DAILY_BUDGET",
        "QUARTILE_SIGNUP",
        "TELEGRAM_API_URL",
        "DATABASE_URL",
    ]
    env_file.write_text("".join(f"{name}=\n" for name in names))
    settings = Settings.load()
    assert (settings.quartile_wikis, settings.quartile_feeds) == ((), ())
    assert (settings.x_daily_budget, settings.quartile_signup) == (1.0, "invite")
    assert settings.telegram_api_url == "https://api.telegram.org"
    assert settings.database.startswith("sqlite:///")


@pytest.mark.parametrize("line", ["X_DAILY_BUDGET=-1", "X_DAILY_BUDGET=nan", "QUARTILE_SIGNUP=all", "X_API_URL=x.com"])
def test_a_bad_value_names_its_setting(env_file, line):
    env_file.write_text(line)
    with pytest.raises(InputError, match=f"^{line.partition('=')[0]} is not valid"):
        Settings.load()
