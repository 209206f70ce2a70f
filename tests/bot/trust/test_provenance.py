"""A server speaks only for its own accounts."""

from datetime import timedelta

import pytest

from bot.digests.annotating import annotate_posts
from engine.posts import Account, Post
from storage.content import annotations, posts
from tests.servers.mastodon import MastodonServer

TRUTH = "NASA has reached Jupiter"


def other_reads(world, address):
    world.other.say("/subscribe NASA, Jupiter")
    world.other.say(f"/follow {address}")
    return world.other.say("/now")


def forged(world, status, **changes):
    account = {**world.cy.seen_from(world.eve.server), "display_name": "Forged Name"}
    return {**status, "account": account, "url": "https://forged.example/1", **changes}


@pytest.mark.parametrize("words", [TRUTH, "NASA has lost Jupiter"])
@pytest.mark.parametrize("way", ["boost", "quote"])
def test_a_forged_copy_reaches_only_those_who_read_its_server(world, words, way):
    true = world.cy.post(TRUTH)
    copy = forged(world, true, content=f"<p>{words}</p>")
    if way == "boost":
        world.eve.post(reblog=copy, at=world.bot.clock() - timedelta(hours=1))
    else:
        world.eve.post("Hm", quote={"state": "accepted", "quoted_status": copy})
    assert "Forged Name" in other_reads(world, world.eve.address).cards.text
    world.bo.boost(true, writer=world.cy)
    card = world.bystander.say(f"/subscribe {world.ada.address}").cards.with_text(TRUTH)
    assert card.text.startswith("Cy ") and true["url"] in str(card.buttons)
    world.bystander.press(card, "👍")
    exported = world.bystander.say("/export")
    assert "orged" not in str([card, card.buttons, exported]).lower()


@pytest.mark.parametrize("witnesses", ["its own server", "two servers"])
def test_someone_who_reads_a_liar_too_gets_the_better_attested_copy(world, witnesses):
    true, earlier = world.cy.post(TRUTH), world.bot.clock() - timedelta(hours=1)
    world.eve.post(reblog=forged(world, true, content="<p>NASA has lost Jupiter</p>"), at=earlier)
    sharers = [world.cy.server.account("di")]
    with MastodonServer(world.bot.clock) as fourth:
        world.bot.restart(quartile_private_hosts=f"{world.bot.settings['quartile_private_hosts']},{fourth.host}")
        sharers = sharers if witnesses == "its own server" else [world.bo, fourth.account("flo")]
        world.other.say("/subscribe NASA, Jupiter")
        for account in sharers:
            account.boost(true, writer=world.cy)
            world.other.say(f"/follow {account.address}")
        world.other.say(f"/follow {world.eve.address}")
        cards = world.other.say("/now").cards.text
    assert "has lost" in world.stored() and TRUTH in cards and "has lost" not in cards


def test_a_server_cannot_name_anothers_account_in_a_mention_or_a_list_of_follows(world):
    liar = {**world.bo.seen_from(world.eve.server), "display_name": "Forged Name", "acct": "forged@bank.example"}
    world.eve.post("Hello", mentions=[liar])
    world.eve.following.append(liar)
    world.bo.gone = True
    world.other.say(f"/subscribe {world.eve.address}")
    world.bystander.say(f"/subscribe {world.ada.address}")
    friends = world.bystander.say("/friends").text
    assert world.bo.address in friends and "forged" not in friends.lower()


def test_an_account_that_claims_to_have_moved_takes_no_post_from_its_new_home(world):
    world.bo.post("It arrives in 2030.", reply_to=world.bo.post(TRUTH))
    world.other.say("/subscribe NASA, Jupiter")
    world.other.say(f"/follow {world.eve.address}")
    world.eve.entity["moved"] = world.bo.seen_from(world.eve.server)
    world.bot.clock.advance(hours=13)
    assert "in 2030" in world.other.say("/now").cards.with_text(TRUTH).text
    assert "in 2030" in world.bystander.say(f"/subscribe {world.ada.address}").cards.with_text(TRUTH).text


def test_a_source_cannot_store_a_post_under_another_servers_id(app):
    true = Post("mastodon:https://far.example/1", Account("mastodon:cy@far.example", "cy"), app.now(), "True")
    liars = ("mastodon:eve@m.example", "feed:https://far.example/", "newsource:eve")
    with app.db.begin() as connection:
        for key in (*liars, true.author.key, *liars):
            post = true if key == true.author.key else Post(true.id, Account(key, ""), app.now(), "Forged")
            posts.save(connection, [post], app.now())
        assert posts.by_ids(connection, [true.id]) == {true.id: true}


def test_a_forged_boost_does_not_vouch_for_a_deleted_post(world):
    world.bystander.say(f"/subscribe {world.ada.address}")
    world.bot.clock.advance(hours=1)
    true = world.cy.post(TRUTH)
    world.bo.boost(true, writer=world.cy)
    world.bystander.wait(hours=7)
    assert TRUTH in world.stored()
    world.cy.statuses.remove(true)
    world.bot.clock.advance(hours=1)
    world.eve.post(reblog=forged(world, true, content="<p>Soup</p>"))
    world.other.say(f"/subscribe {world.eve.address}")
    assert "Soup" in world.stored()
    assert TRUTH not in world.bystander.say("/now").text


def test_a_flood_of_posts_and_invented_boosts_changes_no_score_of_a_bystander(world, site):
    world.bo.post(TRUTH)
    world.bystander.say(f"/subscribe {world.ada.address}")
    before, flood = world.scores(world.bystander), site.feed("Bo")
    for number in range(30):
        world.eve.boost(world.bo.statuses[0], writer=world.bo)
        world.eve.post(f"{TRUTH} {number}", mentions=[one.seen_from(world.eve.server) for one in (world.ada, world.bo)])
        flood.add(f"{TRUTH} {number}", guid=world.bo.statuses[-1]["uri"], link=world.bo.statuses[-1]["url"])
    other_reads(world, world.eve.address)
    world.other.say(f"/follow {flood.url}")
    world.other.say("/now")
    annotate_posts(world.bot.app, annotations.unannotated(), 1000)
    assert world.stored().count(TRUTH) > 60
    assert world.scores(world.bystander) == before


def test_the_servers_that_a_subscriber_reads_count_in_their_own_statistics(world):
    world.bo.boost(world.cy.post(TRUTH), writer=world.cy)
    world.bystander.say(f"/subscribe {world.ada.address}")
    app, (bo, cy) = world.bot.app, (f"mastodon:{one.address}" for one in (world.bo, world.cy))
    for read, is_known in (([bo], True), ([], False)):
        community, _ = app.candidate_cache().read(app.models(), read, app.now())
        assert (community.times_shared[community.rows([cy])[0]] > 0) == is_known


def test_a_bare_mention_on_bluesky_does_not_leave_an_account_nameless(world, bluesky):
    eve, bo, cy = (bluesky.account(f"{name}.bsky.social", name.title()) for name in ("eve", "bo", "cy"))
    eve.post("hello", facets=[{"index": {"byteStart": 0, "byteEnd": 5}, "features": [{"did": cy.did}]}])
    other_reads(world, "eve.bsky.social")
    bo.repost(cy.post(TRUTH))
    world.bystander.say("/subscribe NASA, Jupiter")
    world.bystander.say("/follow bo.bsky.social")
    assert world.bystander.say("/now").cards.with_text(TRUTH).text.startswith("Cy @cy.bsky.social")


@pytest.mark.both_databases
def test_a_feeds_names_and_links_are_known_only_to_those_who_read_it(world, site):
    feed, link = site.feed("Private notes"), "https://notes.example/the-plan"
    feed.add(f"We met Zorblax Quennell in Paris today {link}")
    other_reads(world, feed.url)
    world.bystander.say("/subscribe NASA, Jupiter")
    unknown = world.bystander.say("/why https://notes.example/another").text
    assert world.bystander.say(f"/why {link}").text == unknown != world.other.say(f"/why {link}").text
    assert "Zorblax Quennell" in str(world.other.say("/mute Zorblax Quenell"))
    assert "Zorblax Quennell" not in str(world.bystander.say("/mute Zorblax Quenell"))
