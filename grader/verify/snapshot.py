"""`snapshot.json`: a record of the reference's outputs, so that no edit changes them unnoticed."""

import json
from collections.abc import Iterator

import numpy as np

from grader.errors import UserError
from grader.files import write_whole
from grader.sheet.answer_key import build_checks
from grader.sheet.outline import Exercise
from grader.sheet.reference import Reference
from grader.values.compare import difference
from grader.values.plain import Value

FORMAT = 1
FILE = "snapshot.json"
# Not the course's secret seed, which can then change without touching the snapshot.
_SEED = "snapshot"
_DIGITS = 14

Snapshot = dict[str, list[list[Value]]]


def read_snapshot(reference: Reference) -> Snapshot:
    path = reference.folder / FILE
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UserError(f"{path} was written by a newer grader. Upgrade this one.")
        return dict(stored["exercises"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged. Restore it, or delete it and run `grade verify` again.") from None


def write_snapshot(reference: Reference, snapshot: Snapshot) -> None:
    """Writes one case a line, so that a diff shows which outputs changed."""
    blocks = [
        f" {json.dumps(name)}: [\n  " + ",\n  ".join(json.dumps(case, ensure_ascii=False) for case in cases) + "\n ]"
        for name, cases in snapshot.items()
    ]
    text = f'{{"format": {FORMAT}, "exercises": {{\n' + ",\n".join(blocks) + "\n}}\n"
    write_whole(reference.folder / FILE, text.encode())


def snapshot_outputs(reference: Reference, exercise: Exercise) -> list[list[Value]]:
    checks = build_checks(reference, exercise, _SEED)
    return [[case.label, _jsonable(case.expected)] for check in checks for case in check.cases]


def snapshot_changes(reference: Reference, exercise: Exercise, snapshot: Snapshot) -> Iterator[str]:
    remedy = "If you meant that, run `grade verify --update`."
    recorded, now = snapshot.get(exercise.name, []), snapshot_outputs(reference, exercise)
    if [label for label, _ in recorded] != [label for label, _ in now]:
        yield f"Its cases are not those of {FILE}. {remedy}"
        return
    for (label, before), (_, after) in zip(recorded, now, strict=True):
        if found := difference(before, after, exercise.tolerance):
            yield f"Its output on “{label}” has changed: {FILE} has {found}. {remedy}"
            return


def _jsonable(value: Value) -> Value:
    match value:
        case np.ndarray():
            return _jsonable(value.tolist())
        case list() | tuple():
            return type(value)(map(_jsonable, value))
        case dict():
            return {str(key): _jsonable(member) for key, member in value.items()}
        case complex():
            return _jsonable([value.real, value.imag])
        case float():
            return float(f"{value:.{_DIGITS}g}")
    return value
