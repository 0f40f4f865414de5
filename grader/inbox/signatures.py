"""The people who have signed a piece of work."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from anyascii import anyascii

from grader.notebook.program import Program
from grader.students.names import ADDRESS, same_name, words
from grader.text import clip, printable

_LABEL = r"names?|(?:group |team )?(?:members|partners?)|e-?mails?"
_LINE = re.compile(rf"^[ \t#*_>-]*({_LABEL})(?: ?\d| ?\([^()\n]*\))?[*_ \t]*:(.*)$", re.MULTILINE | re.IGNORECASE)
_BETWEEN = re.compile(r"[;&+/|]| (?:and|und|et|with|mit) ", re.IGNORECASE)
_NOBODY = {"", "none", "na", "no", "nobody", "alone", "solo", "keine", "keiner", "yourname", "yournamehere"}
_NAME = re.compile(r"[a-z][a-z'.-]*(?:,? [a-z'.-]+){0,5}", re.IGNORECASE)
_MOST = 50


class Signer(NamedTuple):
    """Either may be empty."""

    name: str
    email: str = ""

    def __str__(self) -> str:
        return self.name or self.email


def signers(program: Program) -> tuple[Signer, ...]:
    """Those in lines such as `Name:`, `Email:` and `Partners:` near the top. Names and addresses pair up in order."""
    top = "\n".join(cell.source[:3000] for cell in program.cells[:3])
    # A function's docstring may describe a parameter `name`.
    header = re.split(r"(?m)^(?:def|class) +\w+ *[(:]", top, maxsplit=1)[0]
    lines = [(label.lower(), text) for label, text in _LINE.findall(header)][:_MOST]
    found = [signer for label, text in lines if "mail" not in label for signer in _listed(text)]
    addresses = [a.lower() for label, text in lines if "mail" in label for a in ADDRESS.findall(text)]
    spare = (address for address in dict.fromkeys(addresses) if address not in {one.email for one in found})
    found = [one if one.email else Signer(one.name, next(spare, "")) for one in dict.fromkeys(found)]
    # One student may give two addresses.
    return tuple((found or [Signer("", address) for address in spare][:1])[:_MOST])


def _listed(text: str) -> Iterator[Signer]:
    """A comma parts two people only if each side is a whole name: "Example, Ada" is one."""
    for piece in _BETWEEN.split(ADDRESS.sub(lambda found: found[0].replace("+", "\0"), text.replace("<br>", ""))):
        parts = piece.replace("\0", "+").split(",")
        are_people = sum(len(words(_name(part))) > 1 for part in parts) > 1
        people: list[str] = []
        for part in parts:
            if people and not (are_people and _name(part)):
                people[-1] += f",{part}"
            else:
                people.append(part)
        for person in people:
            name, address = _name(person), ADDRESS.search(person)
            name = "" if "".join(words(name)) in _NOBODY else printable(clip(name, 100))
            # In a list, what does not look like a name is a course, a date or a remark.
            if address or (name and (person == text or _NAME.fullmatch(anyascii(name)))):
                yield Signer(name, address[0].lower() if address else "")


def _name(text: str) -> str:
    """Without an address, a student number or a remark in brackets."""
    return " ".join(re.sub(r"\([^()]*\)|\S*\d{4,}\S*|[<>\[\]]", " ", ADDRESS.sub("", text)).split()).strip(" ,*_\\.…-")


def is_like(name: str, other: str) -> bool:
    """Whether two names can be one person's, given short forms and typos. A shared surname is not enough."""
    short, long = sorted((words(name), words(other)), key=len)

    def is_alike(word: str, other: str) -> bool:
        return word.startswith(other) or other.startswith(word) or SequenceMatcher(None, word, other).ratio() >= 0.8

    return same_name(name, other) or (bool(short) and all(any(is_alike(word, one) for one in long) for word in short))
