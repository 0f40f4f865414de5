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
_NOBODY = re.compile(
    r"(?:n ?a|none|no(?: partners?| one)?|nobody(?: else)?|not applicable"
    r"|(?:i )?(?:worked )?(?:alone|solo)|kein\w*|your name.*"
    r"|(?:student|matrikel|matr) ?(?:id|n\w*)?|id)?"
)
_NAME = re.compile(r"[a-z][a-z'.-]*(?:,? [a-z'.-]+){0,5}", re.IGNORECASE)
_MOST = 50


class Signer(NamedTuple):
    """The name or the address may be empty. What only a comma sets apart `may_be_remark`, such as a degree."""

    name: str
    email: str = ""
    may_be_remark: bool = False

    def __str__(self) -> str:
        return self.name or self.email


def header(program: Program) -> str:
    top = "\n".join(cell.source[:3000] for cell in program.cells[:3])
    # A function's docstring may describe a parameter `name`.
    return re.split(r"(?m)^(?:def|class) +\w+ *[(:]", top, maxsplit=1)[0]


def signers(header: str) -> tuple[Signer, ...]:
    """Those in lines such as `Name:`, `Email:` and `Partners:`. Names and addresses pair up in order."""
    lines = [(label.lower(), text) for label, text in _LINE.findall(header)][:_MOST]
    found = [signer for label, text in lines if "mail" not in label for signer in _listed(text)]
    addresses = [a.lower() for label, text in lines if "mail" in label for a in ADDRESS.findall(text)]
    found = list(dict.fromkeys(found))
    unused = [address for address in dict.fromkeys(addresses) if address not in {one.email for one in found}]
    # With fewer addresses than names, it is not known whose they are.
    spare = iter(unused if len(unused) >= sum(not one.email for one in found) else ())
    found = [one if one.email else one._replace(email=next(spare, "")) for one in found]
    # One student may give two addresses.
    return tuple((found or [Signer("", address) for address in spare][:1])[:_MOST])


def _listed(text: str) -> Iterator[Signer]:
    """A comma parts two people only if each side is a whole name: "Example, Ada" is one."""
    text = re.sub(r"\([^()@]*\)", " ", text)
    if _NOBODY.fullmatch(" ".join(words(text))):
        return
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
            name = "" if _NOBODY.fullmatch(" ".join(words(name))) else printable(clip(name, 100))
            # In a list, what does not look like a name is a course, a date or a remark.
            if address or (name and (person == text or _NAME.fullmatch(anyascii(name)))):
                yield Signer(name, address[0].lower() if address else "", len(people) > 1)


def _name(text: str) -> str:
    """Without an address, a student number or a remark in brackets."""
    return " ".join(re.sub(r"\([^()]*\)|\S*\d{4,}\S*|[<>\[\]]", " ", ADDRESS.sub("", text)).split()).strip(" ,*_\\.…-")


def is_like(name: str, other: str) -> bool:
    """Whether two names can be one person's, given short forms and typos. A shared surname is not enough."""
    short, long = sorted((words(name), words(other)), key=len)

    def is_alike(word: str, other: str) -> bool:
        return word.startswith(other) or other.startswith(word) or SequenceMatcher(None, word, other).ratio() >= 0.8

    return same_name(name, other) or (bool(short) and all(any(is_alike(word, one) for one in long) for word in short))
