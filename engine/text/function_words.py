"""Words that carry grammar or feeling rather than a subject, folded.

Encyclopedia counts cannot supply these: "lol" and "lütfen" are rare there, and "film" is as common as "while".
"""

from engine.text.casing import fold


def folded_set(text: str) -> frozenset[str]:
    return frozenset(fold(text).replace("'", "").split())


_ENGLISH = folded_set("""
    a about above after again against all almost also always am an and another any anyone anything are aren't around
    as at away back be because been before being below between both but by can can't cannot could couldn't did didn't
    do does doesn't doing don't down during each either else even ever every everyone everything few for from get gets
    getting go goes going gonna got had hadn't has hasn't have haven't having he he's her here here's hers herself him
    himself his how i i'd i'll i'm i've if in into is isn't it it's its itself just let let's like many may me might
    more most much must my myself need never no nor not nothing now of off on once one only onto or other our ours out
    over own same she she's should shouldn't since so some someone something still such than that that's the their
    theirs them then there there's these they they're this those though through to today together tomorrow tonight too
    under until up upon us very via wanna want was wasn't we we'll we're we've were weren't what what's when where
    whether which while who whom whose why will with within without won't would wouldn't yet you you'll you're you've
    your yours yourself
    ah amp aw bro btw damn dude haha hahaha hello hey hi idk imo lmao lol nah oh ok okay omg please pls really rt smh
    tbh thank thanks u ugh ur wow wtf yeah yep yes yo
""")
_TURKISH = folded_set("""
    acaba ama ancak artık aslında az bana bazı belki ben bence beni benim beri bile bir biraz biri birlikte biz bize
    bizi bizim böyle bu bugün buna bunlar bunu bunun burada bütün çok çünkü da daha de değil diye dün en eğer evet
    fakat falan gene gibi göre hangi hani hatta hayır hem hemen hep hepsi her herkes hiç için ile ise işte kadar kendi
    keşke ki kim kimse mi mu mısın musun nasıl ne neden nerede niye o olan olarak oldu olduğu olsun olur olmak ona
    onlar onu onun orada önce öyle sadece sana sanki sen seni senin siz size sizi sizin sonra şey şimdi şöyle şu tabii
    tüm var ve veya ya yani yarın yine yok zaten
    abi ah aman aynen be canım hadi haha hahaha hocam kanka la lan lütfen merhaba of oha rt selam slm tamam ulan valla
    vay yahu
""")

FUNCTION_WORDS = {"en": _ENGLISH, "tr": _TURKISH}
