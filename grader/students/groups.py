"""The names of groups that hand in together, as a table or an LMS gives them."""

import re
import unicodedata
from collections import Counter
from statistics import median

from grader.students.names import words

GROUP_WORD = "group|groupe|gruppe|gruppo|grupo|grupp|grup|groep|team|équipe|equipe|equipo"
# The first that a roster has counts. “Tutorial group”, “Übungsgruppe” and “Section” are not among them.
GROUP_TITLES = (
    "((project|homework|assignment|submission|projekt|abgabe)(group|gruppe|team)|team|pair|équipe|equipo|binôme)"
    "(name|id|no|nr|number|nummer)?",
    f"({GROUP_WORD}|gruppen)(name|id|no|nr|number|nummer)?",
)
_LARGEST_USUAL_TEAM = 6
_CLASS = re.compile(
    r"\b(tut|tutor(ial|ium)?|section|recitation|seminar|ue?bung(sgruppe)?|(mon|tues|wednes|thurs|fri)day"
    r"|montag|dienstag|mittwoch|donnerstag|freitag)\d*\b|\b(mon?|tue|wed|thu|fri?|di|mi|do) \d"
)
_NO_GROUP = set("0 na no none nogroup noteam tbd tba solo alone single individual unassigned keine allein".split())
# Where Moodle puts all who have no group.
_DEFAULT_GROUP = (
    "Default group|Standard-Gruppe|Groupe par défaut|Grupo predeterminado|Grupo por defecto|Grupo predefinido"
    "|Grupo padrão|Gruppo di default|Grup per defecte|Grup implicit|Standaard groep|Standardgrupp|Talde lehenetsia"
    "|Numatyta grupė|Varsayılan grup|Προεπιλεγμένη ομάδα|Группа по умолчанию|Типова група|المجموعة الأساسية"
    "|پہلے سے طے شدہ گروپ|デフォルトグループ|기본 모둠|默认小组"
)
# Or it writes a sentence such as “Not a member of any group, so unable to make submissions.”
_SENTENCE = re.compile(r".{18,}[.\u3002\u06d4]|(\S+ ){3,}\S+,( \S+){4,}")


def group_key(name: str) -> str:
    """What is left of a group's name in the file names of every LMS. Moodle leaves `amp;` of an ampersand."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name).casefold().replace("amp;", "")))


def is_group_name(name: str) -> bool:
    """As “Group A” and `projectgroup1` are, but not “Kim Teamey”."""
    return any(re.fullmatch(rf"\w*({GROUP_WORD})([a-z]|\d*)", word) for word in words(name))


def moodle_groups(cells: list[str]) -> list[str]:
    """Each row's group in a worksheet, or an empty string."""
    default = set(map(group_key, _DEFAULT_GROUP.split("|")))
    return ["" if group_key(cell) in default or _SENTENCE.fullmatch(cell) else cell for cell in cells]


def roster_groups(cells: list[str]) -> list[str]:
    """Each row's group, in its first spelling. All are empty if the column seems to hold tutorial groups."""
    spelt: dict[str, str] = {}
    groups = []
    for cell in moodle_groups(cells):
        name = re.sub(r"^(\d+)\.0$", r"\1", cell) if group_key(cell) not in {"", *_NO_GROUP} else ""
        groups.append(spelt.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name))
    sizes = Counter(filter(None, groups))
    classes = sum(bool(_CLASS.search(" ".join(words(name))) or re.search(r"\d:\d\d", name)) for name in sizes)
    are_teams = 2 * classes < len(sizes) and median(sizes.values()) <= _LARGEST_USUAL_TEAM
    return groups if are_teams else [""] * len(cells)
