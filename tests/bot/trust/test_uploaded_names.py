"""What an upload calls an account is shown to its uploader alone, and goes with their profile."""

import json

import pytest
import sqlalchemy as sa

from storage.database.connection import all_tables

# X is switched off, so no source ever names them.
KEYS = ("x:4242", "x:4243")


def called(word):
    return [{"key": key, "handle": word, "name": word.title(), "url": f"https://{word}.example/"} for key in KEYS]


def exported(person):
    return json.loads(person.say("/export")[0].file)


def upload(person, chosen):
    person.join()
    document = exported(person)
    document["accounts"]["chosen"] = chosen
    person.upload("quartile-export.json", json.dumps(document).encode())


def test_each_uploader_sees_the_names_from_their_own_upload(bot, ada):
    other = bot.person(2)
    upload(ada, called("quokka"))
    upload(other, called("wombat"))
    for person, own, foreign in ((other, "wombat", "quokka"), (ada, "quokka", "wombat")):
        listed = person.say("/friends").text
        assert own in listed and foreign not in listed
        assert exported(person)["accounts"]["chosen"] == called(own)


@pytest.mark.both_databases
def test_uploaded_names_go_with_the_profile_although_another_has_the_account(bot, ada):
    other = bot.person(2)
    upload(ada, called("quokka"))
    upload(other, [{"key": key, "handle": ""} for key in KEYS])
    ada.say("/delete")
    ada.say("yes")
    with bot.app.db.connect() as connection:
        stored = [connection.execute(sa.select(table)).all() for table in all_tables().sorted_tables]
    assert "quokka" not in str(stored).lower()
    assert [one["key"] for one in exported(other)["accounts"]["chosen"]] == list(KEYS)
