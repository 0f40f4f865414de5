"""Tells a class in a layout that we have no reader for, such as ILIAS's, from one student's project."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.inbox.archives import archive_stem
from grader.inbox.delivery import summarise
from grader.inbox.tree import File, Folder, Mail, Node, leaves
from grader.notebook.program import stem
from grader.students.names import is_common, words
from grader.students.roster import Roster

_BRIGHTSPACE = re.compile(r"(\d+-\d+) - (.+?) ?- ([^-]*\d{4}[^-]*?)(?: - (.+))?")
_ILIAS = re.compile(r"([^_a-z\d][^_\d]*_[^_a-z\d][^_\d]*)_.+_([1-9]\d{2,})")
_STUDENT_NUMBER = re.compile(r"(?!20\d\d[01]\d[0-3]\d)[a-z]{0,3}\d{5,}")
_VERSION_WORDS = set("attempt backup draft first last latest old part second task test third try version".split())
_MOST_COMPARED = 30


class BrightspaceName(NamedTuple):
    """`<ids> - <name> - <date>`, and then the student's own name for the file, unless it is a folder."""

    user: str
    name: str
    date: str
    file: str


def brightspace_name(node: Node) -> BrightspaceName | None:
    match = None if isinstance(node, Mail) else _BRIGHTSPACE.fullmatch(PurePosixPath(node.path).name)
    return BrightspaceName(*match.groups("")) if match else None


def holds_class(folder: Folder, roster: Roster, sheet: str) -> bool:
    """Whether most of the work in a folder, or in each of its subfolders, is named after different students."""
    works = [node for node in folder.children if holds_program(node)]
    if len(works) > 1 and (_are_students(works, roster) or _seem_students(works, sheet)):
        return True
    return bool(works) and all(isinstance(node, Folder) and holds_class(node, roster, sheet) for node in works)


def node_stem(node: Node) -> str:
    if isinstance(node, Folder):
        return node.name
    return stem(node.name) or archive_stem(node.name) or PurePosixPath(node.name).stem


def programs_in(node: Node) -> Iterator[File]:
    return (leaf for leaf in leaves(node) if isinstance(leaf, File) and leaf.is_program)


def holds_program(node: Node) -> bool:
    return any(programs_in(node))


def _are_students(works: list[Node], roster: Roster) -> bool:
    """By the roster, or by the form of an LMS's names. Two names on one file may be a pair's, and do not count."""

    def student(node: Node) -> object:
        if named := brightspace_name(node):
            return named.user
        if len(rows := roster.mentioned(node_stem(node))) == 1:
            return rows[0]
        return match[1] if isinstance(node, Folder) and (match := _ILIAS.fullmatch(node.name)) else None

    students = list(filter(None, map(student, works)))
    return len(set(students)) > 1 and 2 * len(students) > len(works)


def _seem_students(works: list[Node], sheet: str) -> bool:
    """They answer the same exercises under different names. The less those look like people's, the more it takes."""
    names = [set(words(node_stem(node))) for node in works]
    shared = set.intersection(*names)
    own = [frozenset(word for word in name - shared if _may_name_student(word, sheet)) for name in names]
    full = {name for name in own if len(name) > 1 or any(map(_STUDENT_NUMBER.fullmatch, name))}
    named = set(filter(None, own))
    is_enough = any(len(found) >= least and 3 * len(found) > 2 * len(works) for found, least in [(full, 3), (named, 5)])
    return is_enough and _answer_alike(works[:_MOST_COMPARED])


def _may_name_student(word: str, sheet: str) -> bool:
    letters = word.strip("0123456789")
    is_name = len(letters) > 1 and letters not in _VERSION_WORDS and not is_common(word, sheet)
    return is_name or bool(_STUDENT_NUMBER.fullmatch(word))


def _answer_alike(works: list[Node]) -> bool:
    """Most define much the same names, which the parts of a project do not, and no one person has signed them."""
    summaries = [[summarise(file) for file in islice(programs_in(node), _MOST_COMPARED)] for node in works]
    signatures = [name for found in summaries if (name := next((one.name for one in found if one.name), ""))]
    defined = [{name for one in found for name in one.defined} for found in summaries]
    counts = Counter(name for names in defined for name in names)
    usual = {name for name, count in counts.items() if 3 * count > 2 * len(works)}
    alike = sum(len(names & usual) >= max(2, len(names) / 3) for names in defined)
    return 3 * alike > 2 * len(works) and (len(signatures) < 2 or len(set(signatures)) > 1)
