"""A knowledge base whose files have the right sizes and the wrong bytes."""

import shutil

import pytest

from bot.cli.doctor.examination import examine
from engine.knowledge import checksums
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.manifest import DamagedError, read_manifest
from storage.content import posts
from storage.messaging import alerts
from storage.people import interests, ratings


@pytest.fixture
def folder(sample_knowledge, tmp_path):
    return shutil.copytree(sample_knowledge, tmp_path / "knowledge")


def zero_half(file):
    size = file.stat().st_size
    with file.open("r+b") as damaged:
        damaged.seek(size // 2)
        damaged.write(bytes(size - size // 2))


def alias_trie(folder):
    return next(folder.glob("data-*/aliases.0.trie"))


def test_one_changed_bit_in_any_file_is_found_before_use(folder):
    files = [file for file in folder.glob("data-*/*") if file.stat().st_size]
    assert len(files) > 30
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(DamagedError, match="checksum"):
            KnowledgeBase.open(folder)
        file.write_bytes(whole)
    assert KnowledgeBase.open(folder).entity("NASA")


def test_untouched_files_are_read_through_once_and_not_at_each_start(folder, monkeypatch):
    KnowledgeBase.open(folder)
    monkeypatch.setattr(checksums, "_verdicts", {})
    monkeypatch.setattr(checksums, "_checksum", lambda *_: pytest.fail("The files were read again."))
    assert KnowledgeBase.open(folder).entity("NASA")


def test_doctor_finds_even_what_a_disk_changed_unnoticed(folder, clock, monkeypatch):
    zero_half(alias_trie(folder))
    checksums.note(folder, checksums.file_state(folder, read_manifest(folder)), whole=True)
    monkeypatch.setenv("QUARTILE_KNOWLEDGE", str(folder))
    [finding] = [" ".join(finding) for about, finding in examine(clock) if about == "Knowledge"]
    assert finding.startswith("problem") and "checksum" in finding
    with pytest.raises(DamagedError):
        KnowledgeBase.open(folder)


def test_a_running_bot_goes_on_without_it_and_ratings_keep_their_links(bot, ada, folder):
    def rated_keys():
        [rating] = ada.read(lambda connection, key: ratings.of(connection, key, ""))
        return rating.item.post, {mention.key for mention in rating.item.annotation.mentions}

    bot.restart(quartile_knowledge=folder)
    ada.press(ada.join().cards[0], "❤")
    (post, linked), whole = rated_keys(), alias_trie(folder).read_bytes()
    with bot.app.db.begin() as connection:
        posts.withdraw(connection, [post.original_id])

    zero_half(alias_trie(folder))
    assert bot.person(2, "tr").join().cards
    assert ada.wait(days=1).cards
    with bot.app.db.connect() as connection:
        assert any("is damaged" in text for _, text in alerts.recent(connection))
    assert "NASA" in linked and rated_keys()[1] == linked

    alias_trie(folder).write_bytes(whole)
    ada.wait(days=1)
    assert "Jupiter" in [one.key for one in ada.read(interests.top)]
