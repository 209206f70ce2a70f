import pytest
import tenacity

from bot.knowledge import download
from tests.servers.wikimedia import DumpServer


@pytest.fixture
def server(monkeypatch):
    with DumpServer() as running:
        monkeypatch.setenv("QUARTILE_DUMPS_URL", running.url)
        monkeypatch.setattr(download, "PAUSE", tenacity.wait_none())
        yield running
