"""Broad interests, with the shipped models and no knowledge base, on invented headlines that no topic was made from."""

import pytest
from msgspec.structs import replace

from engine.annotations import AnnotatedPost, Sense
from engine.entities.annotator import Annotator
from engine.knowledge.base import KnowledgeBase
from engine.meaning.encoder import Encoder
from engine.ranking.page.selection import select_page
from engine.ranking.typed.matching import topic_of
from engine.ranking.typed.topics import shipped_topics
from engine.text.phrases import searchable
from tests.engine.ranking.world import me, post, rank, said
from training.topics.build import build

ENGLISH = {
    "ceasefire": "Ceasefire holds for a second day as envoys arrive in Cairo",
    "senate": "Senate Democrats block the Republican budget",
    "laptop": "Asus shows a lighter laptop with two screens",
    "comet": "Astronomers catch a comet breaking apart near Jupiter",
    "prices": "Inflation slows, and the Fed hints at a rate cut",
    "soccer": "Everton striker scores twice to sink Fulham",
    "gridiron": "Packers quarterback ruled out of the playoff game",
    "wickets": "Bowlers take seven wickets before tea in the Ashes",
    "airspace": "Flights grounded as air space closes after a radar fault",
    "kharkiv": "Kharkiv and Odesa lose power overnight",
    "soup": "A quick tomato soup recipe for cold evenings",
}
TURKISH = {
    "kurultay": "CHP'de kurultay tarihi belli oldu, milletvekilleri Meclis'te toplandı",
    "derbi": "Derbide Trabzonspor son dakika golüyle kazandı",
    "faiz": "Enflasyondaki düşüşün ardından faiz indirimi bekleniyor",
    "diyabet": "Diyabet hastalarına yeni tedavi umudu",
}


@pytest.fixture(scope="module")
def annotator():
    return Annotator(KnowledgeBase.empty())


def typed(annotator, *labels, lang="en"):
    plain = [said("phrase", label, "more") for label in labels]
    return [replace(one, annotation=annotator.annotate_interest(one, lang)) for one in plain]


def sent(annotator, *labels, lang="en", refined=True):
    headlines = ENGLISH if lang == "en" else TURKISH
    texts = list(headlines.values())
    annotations = annotator.annotate(texts, [lang] * len(texts))
    annotations = annotator.refine(texts, annotations) if refined else annotations
    items = [AnnotatedPost(post(f"feed:{n}", text).post, annotations[n]) for n, text in enumerate(texts)]
    page = select_page(rank(me(preferences=typed(annotator, *labels, lang=lang)), items), explore=False)
    return {key for key, text in headlines.items() if any(card.item.post.text == text for card in page.cards)}


@pytest.mark.parametrize(
    ("label", "lang", "wanted"),
    [
        ("Politics", "en", "senate"),
        ("tech news", "en", "laptop"),
        ("science", "en", "comet"),
        ("the economy", "en", "prices"),
        ("Ukraine", "en", "kharkiv"),
        ("siyaset", "tr", "kurultay"),
        ("spor", "tr", "derbi"),
        ("EKONOMİ", "tr", "faiz"),
        ("saglik", "tr", "diyabet"),
    ],
)
def test_an_interest_gets_its_post_though_that_never_names_it(annotator, label, lang, wanted):
    assert sent(annotator, label, lang=lang) == {wanted}


def test_world_news_is_not_all_news(annotator):
    assert {"ceasefire"} <= sent(annotator, "world news") <= {"ceasefire", "kharkiv"}


def test_a_neighbouring_subject_or_the_bare_word_is_not_enough(annotator):
    assert sent(annotator, "rugby") == set()
    assert sent(annotator, "space") == {"comet"}


def test_other_interests_say_which_football_is_meant(annotator):
    assert sent(annotator, "football") == {"soccer"}
    assert sent(annotator, "football", "NFL") == {"gridiron"}
    assert sent(annotator, "football", "NFL", "Premier League") == {"soccer", "gridiron"}


def test_posts_that_have_no_meaning_yet_match_by_words(annotator):
    assert sent(annotator, "inflation", refined=False) == {"prices"}


def test_a_reader_who_chose_another_sense_does_not_mean_the_topic(annotator):
    (interest,) = typed(annotator, "Amazon")
    meanings = {"Amazon (company)": "online retailer and cloud provider", "Amazon River": "river in South America"}
    senses = [
        Sense(key, 0.5, True, (), about, Encoder().encode_queries([f"{key}: {about}"], ["en"])[0])
        for key, about in meanings.items()
    ]

    def chosen(senses):
        return topic_of(replace(interest, kind="entity", annotation=replace(interest.annotation, senses=senses)), ())

    assert chosen(tuple(senses)).name == "Amazon"
    assert chosen(tuple(reversed(senses))) is None


def test_cues_are_found_in_any_inflection_and_the_longest_wins():
    topics = shipped_topics()
    (weather,), (storms,) = topics.called("weather", "en"), topics.cues_in(searchable("Soon\nwinter storms"), "en")
    assert storms == (weather.rows, False)
    assert topics.cues_in(searchable("Sağanaklardan sonra"), "tr") == ((weather.rows, True),)


def test_the_shipped_topics_are_those_of_their_files_and_the_encoder():
    class Unread(Encoder):
        """Encoding every example takes half a minute."""

        def _encode(self, texts, kind):
            return [bytes([len(one.wordings[0]), sum(one.wordings[0].encode()) % 128]) for one in texts]

    def words(written):
        return written.encoder, written.names, written.cues, [(one.name, one.rows) for one in written.topics]

    assert words(build(Unread())) == words(shipped_topics().written)
