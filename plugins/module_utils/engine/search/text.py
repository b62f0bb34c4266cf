"""Text as the index sees it: its words, their parts and stems, and word lists for reading a question.

The lists are in lower case and without accents. Other languages work without one: a word that is everywhere
counts for little in any case.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import cache

TOKENIZER = "porter unicode61 remove_diacritics 2"
SHORTEST_COMPOUND, LONGEST_WORD = 7, 64
TOKEN = re.compile(r"[^\W_]+")

_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_SHAPE = bytes(32 if byte == 32 else 65 if 65 <= byte <= 90 else 97 for byte in _PUNCTUATION)
# Letters that Unicode does not take apart into a plain letter and an accent.
_LETTERS = dict(zip("ßẞæÆœŒøØłŁđĐıς", "ss SS ae AE oe OE o O l L d D i σ".split(), strict=True))  # noqa: RUF001, SIM905
_ACCENTS = "\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u0652"
_STOP_WORDS = (
    """a about after again all also am an and any anything are as at be because been before being both but
    by can could d did didn do does doesn doing don during each ever for from had has have having he her
    here hers herself him himself his how i if in into is isn it its itself just ll m many me might much
    must my myself of on or our ours please re s shall she should so some something such t than that the
    their theirs them themselves then there these they this those to too us ve very was wasn we were what
    when where whether which while who whom whose why will with would you your yours""",
    """aber als am an auf aus bei das dass dem den der des die diese du ein eine einem einen einer er es fur
    habe haben hat hatte hatten ich im in ist mein meine mit nach noch oder sich sie sind uber um und uns
    unser unsere vom von wann war waren warum was welche welcher welches wer wie wir wird wo wurde zu zum
    zur""",
    """a ai au aux avec avons c ce ces cette comment d dans de des du elle en est et etait il j je l la le
    les ma mes mon notre nous on ou par pour pourquoi qu quand que quel quelle qui quoi sont sur un une
    vous""",
    """a al como con cual cuando de del donde el en era es esta este fue ha hemos la las lo los me mi nos
    nuestro o para por que quien se sobre su un una y""",
    """a abbiamo al che chi come con cosa da dei del della di dove e era gli ha ho i il in l la le lo nel
    per perche quale quando si su sul un una""",
    """a ao as com como da das de do dos e em eu foi na no nos o onde os para por qual quando que quem sobre
    um uma""",
    """aan dat de die een en hebben heeft het hoe ik in is met op over van voor waar waarom wanneer was wat
    we wie""",
    "был была было в где для за и из к как какои когда кто ли мы на о об по почему про с у что это я",  # noqa: RUF001
)
# English comes first.
STOP_WORDS = [frozenset(each.split()) for each in _STOP_WORDS]
# Chinese characters that say nothing on their own.
PARTICLES = frozenset("的了是在我你他她它们这那什么吗呢吧和有个不怎为哪")


# A question asks "what did we buy", and the answer says "bought". The stemmer knows only regular endings.
_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built, buy
    bought, catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget
    forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone, grow grew grown,
    hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led, leave left,
    lose lost, make made, mean meant, meet met, pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride
    rode, run ran, say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sit sat, sleep
    slept, speak spoke spoken, spend spent, steal stole stolen, stick stuck, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke, wear wore
    worn, win won, write wrote written"""
FORMS = {form: group.split() for group in _IRREGULAR.split(",") for form in group.split()}


@cache
def _unspaced() -> re.Pattern[str]:
    """Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, and Korean joins particles to words."""
    return re.compile(
        "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]+"
    )


def is_unspaced(token: str) -> bool:
    return not token.isascii() and bool(_unspaced().match(token))


def plain(text: str) -> str:
    """Without accents, and with each character of an unspaced script as a word. Case is kept."""
    if text.isascii():
        return text
    apart = unicodedata.normalize("NFKD", text)
    bare = re.sub(f"[{_ACCENTS}{''.join(_LETTERS)}]", lambda found: _LETTERS.get(found[0], ""), apart)
    return _unspaced().sub(lambda run: f" {'  '.join(run[0])} ", unicodedata.normalize("NFC", bare))


def offset_in(original: str, offset: int) -> int:
    """About where an offset into `plain(original)` lies in the original."""
    if original.isascii():
        return offset
    start = 0
    for step in (4096, 16):
        while start < len(original) and (size := len(plain(original[start : start + step]))) <= offset:
            start, offset = start + step, offset - size
    return start


def parts(identifier: str) -> list[str]:
    """`parseHTTPHeader` gives parse, HTTP and Header."""
    return _CASE_CHANGE.split(identifier)


def rough_words(text: str, shortest: int = 1) -> list[bytes]:
    """Cut at ASCII punctuation only, on bytes. `TOKEN` would double the time that indexing takes."""
    return re.findall(b"[^ ]{%d,}" % shortest, text.encode().translate(_PUNCTUATION))


def identifier_parts(text: str) -> str:
    """Indexed beside a text, so that a part finds its identifier. Base64 is too long to be one."""
    data = f" {text} ".encode()
    shape, found = data.translate(_SHAPE), set()
    for change in (b"aA", b"AA"):
        end = 0
        while (at := shape.find(change, end)) > 0:
            end = shape.find(b" ", at)
            found.add(data[shape.rfind(b" ", 0, at) + 1 : end])
    split = (parts(word.decode()) for word in sorted(found) if len(word) <= LONGEST_WORD)
    return "\n".join(" ".join(each) for each in split if len(each) > 1)


def long_words(words: Iterable[bytes]) -> set[str]:
    """Those that may be compounds."""
    tokens = TOKEN.findall(b" ".join(words).decode())
    fitting = (each for each in tokens if SHORTEST_COMPOUND <= len(each) <= LONGEST_WORD and each.isalpha())
    return {each.lower() for each in fitting if each[1:].islower() or each.isupper()}


def stems(tokens: Iterable[str]) -> dict[str, str]:
    """SQLite offers its stemmer only through an index."""
    found = {token: token for token in tokens}
    listed = list(found)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, content='', tokenize='{TOKENIZER}')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        scratch.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(listed))
        rows = scratch.execute("SELECT doc, CAST(term AS BLOB) FROM stems")
        return found | {listed[row]: stem.decode(errors="ignore") for row, stem in rows}
