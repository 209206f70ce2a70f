import gzip
import json
import tarfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

from tests.chatting import Bot

STORED = Path(__file__).with_name("ce460d9")
STOPPED_AT = datetime(2026, 3, 10, 9, tzinfo=UTC)
NEXT_DAY = {
    "sample_orbit": [
        "NASA has found plumes on Europa.",
        "A probe swings past Saturn tonight.",
        "No spoilers: NASA won.",
    ],
    "sample_lens": ["Jupiter was very bright this morning.", "Cloudy again, so I cleaned the mirror."],
    "sample_tribun": ["Galatasaray deplasmanda kazandı.", "Yarın hava yağmurlu olacakmış.", "Otobüs yine gecikti."],
    "sample_coin": ["NASA and Jupiter coins are going up."],
}


def unpacked(name):
    return gzip.decompress((STORED / f"{name}.gz").read_bytes())


@pytest.fixture
def knowledge_folder(tmp_path):
    (folder := tmp_path / "knowledge").mkdir()
    with tarfile.open(STORED / "knowledge.tar.gz") as archive:
        for member in archive:
            path = folder / member.name
            path.mkdir() if member.isdir() else path.write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def bot(make_app, telegram, x, clock, knowledge_folder, tmp_path):
    """Today's bot, started at the moment when the old one stopped. More is posted overnight."""
    clock.time = STOPPED_AT
    night = (STOPPED_AT + timedelta(hours=18)).isoformat()
    fresh = [
        json.dumps({"id": f"{author}{number}", "author": author, "created_at": night, "text": text}) + "\n"
        for author, texts in NEXT_DAY.items()
        for number, text in enumerate(texts)
    ]
    (posts := tmp_path / "posts.jsonl").write_bytes((STORED / "posts.jsonl").read_bytes() + "".join(fresh).encode())
    # Telegram's numbers go on from those that the old bot has seen.
    telegram.update_ids = count(5000)
    for handle in ("reader", "writer", "stranger", "critic"):
        x.user(handle)
    files = {"quartile_posts": posts, "quartile_knowledge": knowledge_folder}
    return Bot(make_app, telegram, clock, {**telegram.settings, **x.settings, **files, "quartile_signup": "open"})
