import pytest

from engine.text.casing import capitalise, fold, lower


@pytest.mark.parametrize("spelling", ["İzmir", "Izmir", "İZMİR", "IZMIR", "ızmır", "I\u0307zmir", "iz\u200bmir"])
def test_spellings_of_a_word_fold_alike(spelling):
    assert fold(spelling) == "izmir"


def test_folding_drops_accents_and_keeps_other_scripts():
    assert fold("Beyoncé Straße ŁÓDŹ Erdoğan 𝐁old\nΑθήνα שלום") == "beyonce strasse lodz erdogan bold\nαθηνα שלום"


def test_folded_text_can_be_encoded_even_with_half_an_emoji():
    assert fold("cut\ud83d").encode() == b"cut"


def test_turkish_has_two_letters_i():
    assert (lower("IŞIK İLİ", "tr"), lower("INDIA İ", "en")) == ("ışık ili", "india i")
    assert (capitalise("izmir", "tr"), capitalise("india", "en")) == ("İzmir", "India")
