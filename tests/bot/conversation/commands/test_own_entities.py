import json
import shutil

from typer.testing import CliRunner

from bot.cli.knowledge import commands
from tests.chatting import archive_of


def test_an_operators_own_entity_gets_no_wikipedia_link(bot, ada, sample_knowledge, tmp_path):
    folder = shutil.copytree(sample_knowledge, tmp_path / "knowledge")
    for words in (["Quill Labs", "--type", "Organization"], ["Saturn", "--alias", "Ringed One"]):
        CliRunner().invoke(commands, ["add", *words, "--knowledge", str(folder)], catch_exceptions=False)
    bot.restart(quartile_knowledge=folder)
    ada.upload("tweets.js", archive_of("Quill Labs makes the best pens", "I looked at Saturn last night"))

    listed, entry = ada.say("/interests")[0], ada.say("/interests Quill Labs")[0]
    assert "Quill Labs" in listed.text and "Quill Labs" in entry.text
    assert "wikipedia.org/wiki/Saturn" in listed.html
    assert "Quill_Labs" not in listed.html + entry.html + str(entry.buttons)
    exported = {one["key"]: one for one in json.loads(ada.say("/export")[0].file)["interests"]}
    assert {"wikipedia", "dbpedia"} <= exported["Saturn"].keys()
    assert not {"wikipedia", "dbpedia"} & exported["Quill Labs"].keys()
