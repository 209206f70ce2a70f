from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from engine.interests.community import Community
from engine.interests.graph import build_interests
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.tables import import_tables
from engine.posts import Counts
from engine.ranking.methods import Method
from engine.ranking.model import shipped_model
from engine.ranking.page.selection import select_page
from engine.ranking.pool import Pool
from engine.ranking.scores import score
from engine.ranking.signals import PARTS, UNSIGNED
from engine.readers import Reader
from tests.engine.ranking.world import (
    NOW,
    TOPICS,
    me,
    noise,
    place_of,
    post,
    rank,
    rated,
    repost,
    reposts,
    said,
    score_of,
)


@pytest.fixture(scope="module")
def knowledge(tmp_path_factory):
    tables, out = tmp_path_factory.mktemp("tables"), tmp_path_factory.mktemp("knowledge")
    (tables / "entities.tsv").write_text(
        "key\ttype\nNASA\tOrganization\nArtemis\tEvent\nESA\tOrganization\nBrie\tThing\n"
    )
    (tables / "links.tsv").write_text("key\ttarget\nNASA\tArtemis\n")
    (tables / "categories.tsv").write_text("key\tcategory\nNASA\tSpace agencies\nESA\tSpace agencies\n")
    import_tables(tables, out)
    return KnowledgeBase.open(out)


def everyday(each=8):
    return [item for topic in TOPICS for item in noise(each, topic)]


def terms_of(ranking, item):
    return ranking.terms(ranking.candidates.find(item.post.id))


def kinds_of(ranking, item):
    return {(term.kind, term.label) for term in terms_of(ranking, item) if term.amount > 0}


@pytest.mark.parametrize("method", Method)
def test_terms_add_up_to_the_score(method, knowledge):
    reader = me(
        [post("me", "[NASA] … @bo", topic="space"), *reposts("me", "ada", 3)],
        [rated(post("cy", "[Bitcoin] …", topic="money"), 0), rated(post("di", "[ESA] …", topic="space"), 3)],
        [said("phrase", "launch", "more", "space"), said("entity", "Brie", "less"), said("author", "file:cy", "more")],
        follows=frozenset({"file:di"}),
    )
    shared = post("di", "[Artemis] launch, says @ada …", topic="space", counts=Counts(500))
    candidates = [shared, repost("ada", shared), post("ada", "[NASA] [ESA] …", 40), post("cy", "[Brie] [Bitcoin] …")]
    history = [post("di", hours=60, counts=Counts(3)) for _ in range(3)]
    ranking = rank(reader, [*candidates, *everyday(2)], history, method, knowledge)
    sums = [sum(term.amount for term in ranking.terms(place)) for place in range(len(ranking.scores))]
    assert sums == pytest.approx(ranking.scores.tolist(), abs=1e-3)
    assert np.ptp(sums) > 1


@pytest.mark.parametrize("cause", ["entity", "you_share", "phrase", "like_rated"])
def test_taking_away_the_first_reason_lowers_the_score_most(cause):
    weak = {
        "entity": {"posts": [post("me", "[NASA] …"), *(post("me", f"[Topic{n}] …") for n in range(30))]},
        "you_share": {"posts": reposts("me", "ada", 1, hours=24 * 170)},
    }
    strong = {
        "entity": {"preferences": [said("entity", "NASA", "more")], **weak["entity"]},
        "you_share": {"posts": reposts("me", "ada", 12)},
        "phrase": {"preferences": [said("phrase", "launch", "more")]},
        "like_rated": {"ratings": [rated(post(f"other{n}", topic="space"), 3) for n in range(3)]},
    }
    causes = weak | {cause: strong[cause]}
    item, others = post("ada", "[NASA] launch …", topic="space"), everyday()

    def ranked(without=None):
        parts = [given for name, given in causes.items() if name != without]
        fields = {field: [v for part in parts for v in part.get(field, ())] for field in set().union(*parts)}
        return rank(me(**fields), [item, *others])

    card = next(card for card in select_page(ranked()).cards if card.id == item.post.id)
    falls = {name: card.score - score_of(ranked(without=name), item) for name in causes}
    assert card.reasons[0].kind == cause == max(falls, key=falls.get)
    assert falls[cause] > card.reasons[0].amount / 3


@pytest.mark.parametrize("posts", [0, 15, 300])
def test_more_of_a_signal_never_lowers_the_shipped_score(posts):
    rng = np.random.default_rng(0)
    for part, groups in PARTS.items():
        signals = {name: rng.uniform(0, 3, 200).astype(np.float32) for names in groups.values() for name in names}
        net = shipped_model(posts)[part]
        for name in signals.keys() - UNSIGNED:
            assert (net(signals | {name: signals[name] + 1}) >= net(signals) - 1e-4).all(), name


@pytest.mark.parametrize("method", Method)
def test_disliked_entity_falls_whoever_writes_about_it(method):
    own = [post("me", "[Bitcoin] …", topic="money"), post("me", "[Brie] …", topic="food")]
    dislikes = [rated(post(f"shill{n}", "[Bitcoin] …", 20, "money"), 0, hours=18) for n in range(3)]
    more = [post(f"other{n}", "[Bitcoin] …", topic="money") for n in range(5)]
    candidates = [*more, *everyday()]
    before, after = rank(me(own), candidates, method=method), rank(me(own, dislikes), candidates, method=method)
    assert max(place_of(before, item) for item in more) < 10
    # Other posts about money fall with them, so the five share the last third with those.
    assert min(place_of(after, item) for item in more) >= len(candidates) * 2 // 3
    weights = [{one.key: one.weight for one in ranking.interests.entities()} for ranking in (before, after)]
    assert weights[1]["Bitcoin"] < weights[0]["Bitcoin"] - 0.3
    assert weights[1]["Brie"] == weights[0]["Brie"]


def test_on_topic_item_from_an_unknown_feed_beats_a_close_friends_off_topic_post():
    friendship = [*reposts("me", "ada", 30, hours=10), *(post("me", "@ada …") for _ in range(10))]
    history = [*reposts("ada", "me", 10), *(one for n in range(5) for one in reposts(f"fan{n}", "ada", 4))]
    ratings = [rated(post(f"a{n}", topic="space"), 3, hours=24 * n) for n in range(4)]
    ratings += [rated(post(f"b{n}", topic="money"), 0, hours=24 * n) for n in range(2)]
    friends, feeds = post("ada", topic="food"), post("feed", topic="space")
    candidates = [friends, feeds, *everyday()]
    assert place_of(rank(me(friendship), candidates, history), friends) == 0
    ranking = rank(me(friendship, ratings), candidates, history)
    assert score_of(ranking, feeds) > score_of(ranking, friends)


def test_disliking_a_close_friends_posts_outweighs_the_tie():
    dislikes = [rated(post("ada", topic=topic), 0) for topic in TOPICS]
    likes = [rated(post("bo", topic=topic), 2) for topic in TOPICS]
    ada, bo = post("ada", topic="food"), post("bo", topic="food")
    ranking = rank(me(reposts("me", "ada", 20), [*dislikes, *likes]), [ada, bo, *everyday()])
    assert score_of(ranking, bo) > score_of(ranking, ada)


def test_a_dislike_blames_the_subject_and_not_an_author_who_is_otherwise_liked():
    likes = [rated(post("ada", "[NASA] …", topic="space"), 3) for _ in range(3)]
    dislike = rated(post("ada", "[Bitcoin] …", topic="money"), 0)
    same_author, same_subject = post("ada", "[NASA] …", topic="space"), post("bo", "[Bitcoin] …", topic="money")
    candidates = [same_author, same_subject, *everyday()]
    before, after = rank(me(ratings=likes), candidates), rank(me(ratings=[*likes, dislike]), candidates)
    assert score_of(after, same_subject) < score_of(before, same_subject) - 3
    assert score_of(after, same_author) > score_of(before, same_author) - 0.5


def test_a_dislike_fades_but_still_counts_after_a_month():
    disliked, again = post("a", "[Bitcoin] …", topic="money"), post("b", "[Bitcoin] …", topic="money")
    candidates = [again, *everyday()]
    neutral = score_of(rank(me(), candidates), again)
    fresh, old = (score_of(rank(me(ratings=[rated(disliked, 0, h)]), candidates), again) for h in (1, 24 * 30))
    assert fresh < old < neutral - 0.5


def test_a_change_of_taste_wins_over_older_ratings():
    old = [rated(post(f"a{n}", topic=t), v, 24 * (3 + n)) for n in range(6) for t, v in (("space", 3), ("food", 0))]
    new = [rated(post(f"b{n}", topic=t), v) for n in range(2) for t, v in (("space", 0), ("food", 3))]
    space, food = post("x", topic="space"), post("y", topic="food")
    ranking = rank(me(ratings=[*old, *new]), [space, food, *everyday()])
    assert score_of(ranking, food) > score_of(ranking, space)


def test_separate_interests_both_beat_a_third_subject():
    own = [post("me", topic=topic) for topic, posts in (("space", 20), ("food", 4)) for _ in range(posts)]
    food, music = noise(5, "food"), noise(5, "music")
    ranking = rank(me(own), [*food, *music, *everyday()])
    assert min(score_of(ranking, item) for item in food) > max(score_of(ranking, item) for item in music)


def test_interest_carries_along_links_and_categories(knowledge):
    linked, alike, unrelated = (post(name, f"[{name}] …") for name in ("Artemis", "ESA", "Brie"))
    ranking = rank(me([post("me", "[NASA] …") for _ in range(3)]), [linked, alike, unrelated], knowledge=knowledge)
    assert ("related", "Artemis") in kinds_of(ranking, linked)
    assert ("category", "Space agencies") in kinds_of(ranking, alike)
    assert place_of(ranking, unrelated) == 2


def test_a_removed_entity_is_no_longer_a_reason():
    own, item = [post("me", "[NASA] …") for _ in range(3)], post("feed", "[NASA] …")
    assert ("entity", "NASA") in kinds_of(rank(me(own), [item]), item)
    assert ("entity", "NASA") not in kinds_of(
        rank(me(own, preferences=[said("entity", "NASA", "removed")]), [item]), item
    )


def test_each_further_friend_who_shares_a_post_raises_it():
    reader = me([one for name in ("ada", "bo") for one in reposts("me", name, 2)])
    once, twice = post("x"), post("y")
    ranking = rank(reader, [repost("ada", once), repost("ada", twice), repost("bo", twice)])
    assert place_of(ranking, twice) == 0
    assert {("shared_by", "@ada"), ("shared_by", "@bo")} <= kinds_of(ranking, twice)


def test_engagement_counts_against_the_authors_usual():
    history = [post(name, hours=50, counts=Counts(likes)) for name, likes in (("star", 9000), ("ada", 2)) * 5]
    usual, unusual = post("star", counts=Counts(5000)), post("ada", counts=Counts(80))
    ranking = rank(me(), [usual, unusual], history)
    assert ("engagement", "") in kinds_of(ranking, unusual)
    assert score_of(ranking, unusual) > score_of(ranking, usual)


def test_a_post_from_days_ago_ranks_below_todays():
    old, new = post("ada", hours=70), post("bo", hours=2)
    assert place_of(rank(me(), [old, new]), new) == 0


def test_posts_without_a_vector_or_with_another_models_are_scored_without_it():
    item = post("ada", "[NASA] …", topic="space")
    odd = replace(item, annotation=replace(item.annotation, vector=bytes(range(64)), fine_vector=bytes(range(96))))
    ranking = rank(me([post("me", "[NASA] …", topic="space")], [rated(odd, 3)]), [odd, post("bo"), *everyday()])
    assert np.isfinite(ranking.scores).all()
    assert not {"like_yours", "like_rated"} & {term.kind for term in terms_of(ranking, odd)}
    assert place_of(ranking, odd) == 0


def test_thesis_score_is_the_sum_of_rank_times_count_times_count():
    own = [post("me", "[NASA] …"), *reposts("me", "ada", 5), *reposts("me", "bo", 1)]
    history = [post("ada", "[NASA] [Mars]", 30), post("ada", "[Mars] …", 30), post("bo", "[Mars] …", 30)]
    item = post("feed", "[Mars], [Mars] and [NASA] …")
    nasa, mars = 1 + 0.9, 2 * 0.9 + 0.1
    assert score_of(rank(me(own), [item], history, Method.THESIS), item) == pytest.approx(2 * mars + nasa)
    assert score_of(rank(me(own), [item], history, Method.UNWEIGHTED), item) == pytest.approx(2 * 3 + 2)


def test_a_community_updated_in_steps_ranks_like_one_built_at_once():
    reader = me([*reposts("me", "ada", 3, hours=100), post("me", "[NASA] …", 90, "space")])
    old = [*reader.posts, *reposts("ada", "bo", 3, hours=80), *reposts("cy", "ada", 2, hours=80)]
    new = [post("ada", "[NASA] …", topic="space"), post("bo", topic="food"), *everyday(2)]
    knowledge, earlier = KnowledgeBase.empty(), Community.of(old, NOW - timedelta(days=2))
    scores = [
        score(build_interests(reader, community, knowledge, NOW), Pool(new, community, knowledge).seen_by()).scores
        for community in (Community.of([*old, *new], NOW), earlier.updated(new, NOW))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)
    assert len(earlier.latest("file:bo")) == 0


@pytest.mark.parametrize("method", Method)
def test_nothing_to_rank_for_nobody_is_an_empty_page(method):
    assert select_page(rank(Reader(), [], method=method)).cards == []
