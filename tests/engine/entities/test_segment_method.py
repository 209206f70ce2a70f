import pytest

from engine.entities.annotator import Annotator


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # The thesis's own two examples.
        ("Kemal Sunalın tüm filmlerini seviyorum", [("Kemal Sunalın", "Kemal Sunal"), ("filmlerini", "Film")]),
        ("Mustafa Kemal", [("Mustafa Kemal", "Mustafa Kemal Atatürk")]),
        ("bu kitabı çok sevdim", [("kitabı", "Book")]),
        (
            "kemal sunalin filmiiii ALMANYA'DA",
            [("kemal sunalin", "Kemal Sunal"), ("filmiiii", "Film"), ("ALMANYA", "Germany")],
        ),
        # Neither a title inside a word nor a distant title that holds the word.
        ("filmografi ve mustafa", []),
    ],
)
def test_turkish(knowledge, text, expected):
    [annotation] = Annotator(knowledge, "segment").annotate([text], ["tr"])
    assert [(text[mention.start : mention.end], mention.key) for mention in annotation.mentions] == expected


def test_english_needs_no_capitals(knowledge):
    text = "omg watching staaaar wars in the usa with barack obama's kids #germany"
    [annotation] = Annotator(knowledge, "segment").annotate([text])
    assert [(text[mention.start : mention.end], mention.key, mention.type) for mention in annotation.mentions] == [
        ("staaaar wars", "Star Wars", "Product"),
        ("usa", "United States", "Location"),
        ("barack obama", "Barack Obama", "Person"),
    ]
