"""Headlines that tell no news: shopping deals, coupon codes, job adverts, puzzle answers and horoscopes."""

import re

from engine.text.casing import fold

_PRICE = r"[$£€]\s?\d[\d,.]*(?![\d,.]*\s?(?:[mbk]\b|bn|[mb]illion|trillion))"
_PUZZLE = r"(?:wordle|crossword|connections|strands|quordle|spelling bee)"
_FILLER = re.compile(
    "|".join(
        (
            rf"(?:\d\s?(?:%|percent)|{_PRICE}) off\b(?! (?:its|their|the) )",
            rf"\b(?:for|is|are) (?:just|only) {_PRICE}|\bsave (?:up to |over |nearly )?(?:{_PRICE}|\d+\s?%) on\b",
            rf"\bon sale (?:for {_PRICE}|at a|right now|now for)|\bback on sale\b|\b(?:clearance|flash) sale\b",
            r"\b(?:record[- ]low|all[- ]time low|lowest|best)(?:[- ]ever)? price\b(?! (?:in|since|of|for)\b)",
            r"\bdeals? of the (?:day|week)\b|^(?:the |\d+ |today's )*best\b.{0,40}\bdeals\b",
            r"^(?:grab|snag)\b.{0,30}\bdeals?\b",
            r"\b(?:promo|coupon|discount|redeem|voucher) codes?\b|^all (?:active|working)\b.{0,40}\bcodes\b",
            r"\(yc \w+\) is hiring\b|^(?:sponsored|advertisement):|\[sponsored\]",
            rf"\b{_PUZZLE}\b.{{0,12}}\b(?:hints?|answers?)\b|\b(?:hints?|answers?)\b.{{0,20}}\b{_PUZZLE}\b",
            r"\bhoroscopes?\b|\bburc yorum|\bindirim (?:kodu|kampanyasi)|\baktuel (?:urun|katalo)",
        )
    )
)
# Searching for the pattern takes ten times as long.
_SIGNS = re.compile(
    r"[$£€%]|percent|sale|price|deal|code|hiring|sponsored|advert|hint|answer|horosc|burc|indirim|aktuel"
)
_ASKING = re.compile(
    r"\b(?:deals?|sales?|discounts?|coupons?|promo|codes|bargains?|hiring|puzzles?|horoscopes?|astrology|astroloji)\b"
    rf"|\b{_PUZZLE}|\b(?:burc|indirim)|^jobs?\b"
)
LONGEST_HEADLINE = 200


def asks_for_filler(interest: str) -> bool:
    return bool(_ASKING.search(fold(interest)))


def is_filler(text: str) -> bool:
    headline = fold(text[:LONGEST_HEADLINE].partition("\n")[0])
    return bool(_SIGNS.search(headline) and _FILLER.search(headline))
