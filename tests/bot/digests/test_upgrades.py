import pytest

from engine.entities.annotator import Annotator
from engine.knowledge.dumps.builder import build
from engine.knowledge.tables import import_tables
from engine.readers import Preference
from storage.content import annotations, posts
from storage.messaging import alerts
from storage.people import preferences
from tests.servers.wikimedia import xml_dump

pytestmark = pytest.mark.both_databases

NEWS = "Today Barack Obama spoke about the new library"


def install(app, title, *redirects):
    tables = app.settings.home / "tables"
    tables.mkdir(exist_ok=True)
    (tables / "entities.tsv").write_text(f"key\ttype\tpopularity\n{title}\tPerson\t9000\n")
    (tables / "redirects.tsv").write_text("title\ttarget\n" + "".join(f"{old}\t{title}\n" for old in redirects))
    import_tables(tables, app.settings.knowledge_folder)
    app.models()


def test_a_rating_follows_its_entity_to_a_link_and_a_new_title_even_without_the_text(world):
    post, ada = world.post("bo", NEWS), world.subscribe("ada", "bo")
    twin = world.subscribe("cy", "bo")
    world.rate(ada, world.send(ada)[0], 0)
    ((unlinked, weight),) = world.weights(ada).items()
    assert unlinked.startswith("#") and weight < world.weights(twin)[unlinked]
    with world.app.db.begin() as connection:
        posts.withdraw(connection, [post.id])
    for title, *redirects in (["Barack Obama"], ["Barack H. Obama", "Barack Obama"]):
        install(world.app, title, *redirects)
        world.annotate()
        weights = world.weights(ada)
        assert list(weights) == [title] and weights[title] < world.weights(twin)[title]


def test_a_mute_follows_a_renamed_title(world):
    ada = world.subscribe("ada", "bo")
    with world.app.db.begin() as connection:
        preferences.put(connection, ada.id, Preference("entity", "Old Title", "Old Title", "muted", world.app.now()))
    install(world.app, "Barack Obama", "Old Title")
    world.post("bo", NEWS)
    world.post("bo", "The Louvre reopens on Monday")
    assert [card.item.post.text for card in world.send(ada)] == ["The Louvre reopens on Monday"]


def test_vectors_of_another_version_are_never_read(world):
    post = world.post("bo", NEWS)
    world.annotate()
    with world.app.db.connect() as connection:
        same, other = (
            annotations.by_ids(connection, [post.id], version)[post.id].annotation
            for version in (world.app.models().annotator.vector_version, "another")
        )
    assert same.vector and not other.vector
    assert same.mentions == other.mentions != ()


def test_a_post_that_breaks_the_pipeline_blocks_no_other(world, monkeypatch):
    real = Annotator.annotate

    def fragile(self, texts, *others):
        assert not any("poison" in text for text in texts)
        return real(self, texts, *others)

    monkeypatch.setattr(Annotator, "annotate", fragile)
    ids = [world.post("bo", text).id for text in ("Barack Obama poison", NEWS)]
    world.annotate()
    with world.app.db.connect() as connection:
        found = annotations.by_ids(connection, ids, "")
    assert [len(found[key].annotation.mentions) for key in ids] == [0, 1]


def test_a_damaged_knowledge_base_alerts_the_operator_and_digests_go_on(world):
    install(world.app, "Barack Obama")
    for file in world.app.settings.knowledge_folder.rglob("*.json"):
        file.write_text("{")
    world.post("bo", NEWS)
    assert len(world.send(world.subscribe("ada", "bo"))) == 1
    with world.app.db.connect() as connection:
        ((_, alert),) = alerts.recent(connection)
    assert "knowledge base" in alert


def test_ratings_and_mutes_stay_with_an_article_whose_title_another_has_taken(world, tmp_path):
    def build_from(*titles):
        (tmp_path / "dump.xml").write_bytes(xml_dump({title: f"{title} is a politician." for title in titles}))
        build([tmp_path / "dump.xml"], world.app.settings.knowledge_folder)
        world.app.models()

    def mute(subscriber):
        with world.app.db.begin() as connection:
            preferences.put(connection, subscriber.id, Preference("entity", name, name, "muted", world.app.now()))
        world.weights(subscriber)

    def muted(subscriber):
        world.weights(subscriber)
        with world.app.db.connect() as connection:
            return [one.key for one in preferences.of(connection, subscriber.id)]

    name, moved = "Barack Obama", "Barack Obama (senator)"
    build_from(name)
    post, ada, early, late = world.post("bo", NEWS), *(world.subscribe(own, "bo") for own in ("ada", "cy", "di"))
    world.rate(ada, world.send(ada)[0], 3)
    mute(early)
    with world.app.db.begin() as connection:
        posts.withdraw(connection, [post.id])
    world.annotate()
    assert list(world.weights(ada)) == [name]

    build_from(moved, name)
    mute(late)
    build_from(moved, name, "Someone Else")
    world.annotate()
    assert list(world.weights(ada)) == [moved]
    assert (muted(early), muted(late)) == ([moved], [name])
