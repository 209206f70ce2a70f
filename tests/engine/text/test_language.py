import pytest

from engine.text.language import language_of


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("They said that the vote is tomorrow", "en"),
        ("Erdoğan says that the talks will resume", "en"),
        ("Lakers beat Celtics 102-99 behind LeBron James", "en"),
        ("Kemal Sunalın tüm filmlerini seviyorum", "tr"),
        ("bugun hava cok guzel ama ben evdeyim", "tr"),
        ("Galatasaray deplasmanda kazandi, taraftarlar sokaklara dokuldu", "tr"),
        ("El presidente anunció hoy nuevas medidas para la economía del país", "es"),
        ("Die Regierung hat heute neue Maßnahmen für die Wirtschaft angekündigt", "de"),
        ("Сегодня в Москве идёт снег, и это очень красиво", "ru"),
        ("", "en"),
        ("🎉🎉 https://example.org", "en"),
    ],
)
def test_detection(text, lang):
    assert language_of(text) == lang


@pytest.mark.parametrize(("declared", "lang"), [("TR", "tr"), ("pt-BR", "pt"), (" de_AT", "de"), ("und", "en")])
def test_a_declared_language_wins_unless_it_is_no_language(declared, lang):
    assert language_of("Real Madrid 2, Porto 1", declared) == lang


@pytest.mark.parametrize(
    ("declared", "text", "lang"),
    [
        ("en", "Merkez Bankası faiz kararını açıkladı, piyasalar günü yükselişle kapattı", "tr"),
        ("en", "Die Bundesregierung will die Schuldenbremse noch in diesem Jahr reformieren", "de"),
        ("en", "明日は選挙です。みなさん投票に行きましょう", "ja"),
        ("tr", "The central bank has left interest rates where they were for a third month", "en"),
        ("en", "Erdoğan meets Şimşek in İzmir", "en"),
        ("en", "Linux 6.19 Brings Faster Btrfs Scrubs", "en"),
        ("de", "Apple Watch Ultra im Test", "de"),
    ],
)
def test_only_a_text_that_plainly_contradicts_it_overrules_the_declared_language(declared, text, lang):
    assert language_of(text, declared) == lang
