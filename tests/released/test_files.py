"""The knowledge base and the export that ce460d9 wrote open whole."""

import json

from engine.knowledge.base import KnowledgeBase
from tests.released.conftest import STORED
from tests.released.test_databases import holds


def test_every_alias_of_the_knowledge_base_means_what_it_did(knowledge_folder):
    base = KnowledgeBase.open(knowledge_folder)
    expected = [json.loads(line) for line in (STORED / "meanings.jsonl").read_text(encoding="utf-8").splitlines()]
    found = []
    for alias in dict.fromkeys(row[0] for row in expected):
        for meaning in base.alias(alias).candidates:
            key = meaning.entity.key
            facts = [meaning.entity.type, meaning.entity.popularity, base.title(key, "tr"), base.description(key)]
            found.append(
                [alias, key, meaning.count, *facts, *map(sorted, (base.categories(key), base.related(key, 99)))]
            )
    assert found == expected
    assert len(base) == len({row[1] for row in expected})


def test_the_export_restores_the_whole_profile_and_digests_follow(bot):
    stored, reader = (STORED / "export.json").read_bytes(), bot.person(1)
    reader.upload("quartile-export.json", stored)
    old, new = json.loads(stored), json.loads(reader.say("/export")[0].file)
    assert holds(new["settings"], old["settings"])
    for part in ("preferences", "uploaded_posts", "uploaded_likes"):
        assert old[part] and len(new[part]) == len(old[part])
        assert all(any(holds(kept, one) for kept in new[part]) for one in old[part]), part
    for role, accounts in old["accounts"].items():
        assert {one["key"] for one in accounts} <= {one["key"] for one in new["accounts"][role]}
    assert len(new["ratings"]) == len(old["ratings"]) == 4
    for one in old["ratings"]:
        # Where there is text, today's tagger finds the entities again.
        facts = {name: value for name, value in one.items() if name != "entities" or "text" not in one}
        assert any(holds(kept, facts) for kept in new["ratings"]), one
    assert reader.wait(hours=24).cards
