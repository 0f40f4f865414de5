"""When two spellings are the same person's name, and when a file's name says nothing of whose it is."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

from anyascii import anyascii

ADDRESS = re.compile(r"\w[\w.+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})+")

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_COPY = re.compile(r"(?: ?\(\d{1,4}\)|[ -]+[ck]op(?:y|ie) ?\d*)$", re.IGNORECASE)
_COUNTER = re.compile(r"[ -]\d{1,3}$")
_COMMON_WORDS = set(
    """answer answers archive assignment attachment blatt code copy doc document ex exercise exercises final homework
    hw image img lab main my new notebook of photo problem proof proofs ps pset pxl scan screenshot set sheet
    solution solutions submission untitled v work written""".split()
)
_MOST_WORDS = 8


def plain_address(address: str) -> str:
    """`ada+ml@` is `ada@`."""
    return re.sub(r"\+[^@]*@", "@", address)


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", anyascii(text).lower().replace("'", ""))


@lru_cache(maxsize=4096)
def spellings(name: str) -> frozenset[str]:
    """Two names match if they share a spelling, whatever their accents, spaces, or order of given and family name."""
    plain = unicodedata.normalize("NFC", name).casefold()
    forms = [words(plain), words(plain.translate(_UMLAUTS))]
    return frozenset("".join(form[n:] + form[:n]) for form in forms for n in range(min(len(form), _MOST_WORDS)))


def same_name(one: str, other: str) -> bool:
    return not spellings(one).isdisjoint(spellings(other))


def is_reversed(name: str, other: str) -> bool:
    """Whether two names match only in another order, as Na Li and Li Na do, with no comma to explain that."""
    return "," not in name + other and same_name(name, other) and _spelt(name).isdisjoint(_spelt(other))


def _spelt(name: str) -> set[str]:
    plain = unicodedata.normalize("NFC", name).casefold()
    return {"".join(words(plain)), "".join(words(plain.translate(_UMLAUTS)))}


def may_be_same(name: str, other: str) -> bool:
    """Whether two names do not contradict each other. Canvas writes a name as one word, and people leave parts out."""
    letters = "".join(words(other))
    return not (name and letters) or same_name(name, other) or any(word in letters for word in words(name) if word[2:])


def mentions_sheet(text: str, sheet: str) -> bool:
    """`sheet4` is mentioned in "Problem Sheet 04", but not in "Sheet 41"."""
    pattern = " ?0*".join(re.findall("[a-z]+|[0-9]+", sheet.lower()))
    return bool(re.search(rf"\b{pattern}\b", " ".join(words(text))))


def original_name(stem: str, beside: Container[str] = ()) -> str:
    """`anna` for the `anna (2)` that a second download is saved as, and for an `anna-2` that has `anna` beside it."""
    return first if (first := _COUNTER.sub("", stem)) != stem and first in beside else _COPY.sub("", stem)


def is_common(stem: str, sheet: str) -> bool:
    """Whether any student might have given a file this name. A long number alone is a student's."""
    letters = re.findall(r"[a-z]+", " ".join(words(stem)))
    return bool(letters) and set(letters) <= _COMMON_WORDS | set(re.findall(r"[a-z]+", sheet.lower()))
