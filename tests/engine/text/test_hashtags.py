import pytest

from engine.text.hashtags import split_by_case, split_by_counts


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("TheForceAwakens", "The Force Awakens"),
        ("NASAMarsRover_2", "NASA Mars Rover 2"),
        ("JohnMcCain", "John McCain"),
        ("ŞampiyonGalatasaray", "Şampiyon Galatasaray"),
        ("COVID19", "COVID 19"),
        ("東京", "東京"),
    ],
)
def test_capitals_digits_and_underscores_split(tag, words):
    assert " ".join(tag[start:end] for start, end in split_by_case(tag)) == words


def test_counts_split_lower_case():
    counts = {"star": 90, "wars": 40, "war": 500, "s": 900, "st": 50, "ar": 5}
    assert split_by_counts("starwars", lambda word: counts.get(word, 0), 10_000) == ["star", "wars"]
    assert split_by_counts("startrek", lambda word: counts.get(word, 0), 10_000) == []
