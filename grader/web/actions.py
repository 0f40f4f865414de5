"""Turns what a TA has entered into decisions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from grader import decisions as kinds
from grader.decisions import Decision, Slot
from grader.errors import UserError
from grader.inbox.submission import Submission
from grader.sheet.outline import Written
from grader.spreadsheet import number
from grader.web.state import State

MAX_COMMENT = 10_000
Text = Annotated[str, Meta(max_length=MAX_COMMENT)]


class Target(Struct, frozen=True, array_like=True):
    """A slot as a page showed it: its version, and a digest of the answer that stood beside it."""

    code: str
    subject: str
    version: int
    answer: str


class Action(Struct, frozen=True):
    """One form. `kind` is the name of a kind of decision, and `undo` clears it."""

    kind: str
    targets: list[Target]
    fields: dict[str, list[Text]] = {}
    undo: bool = False


@dataclass(frozen=True)
class _Form:
    state: State
    action: Action
    target: Target

    def text(self, name: str) -> str:
        return "".join(self.action.fields.get(name, [])[:1]).strip()

    def reason(self) -> str:
        if not self.text("reason"):
            raise UserError("Give a reason. The student will read it.")
        return self.text("reason")

    @property
    def submission(self) -> Submission:
        return _submission(self.state, self.target.code)

    @property
    def part(self) -> Written:
        return self.state.parts[self.target.subject]


def perform(state: State, action: Action) -> list[int]:
    """Saves all of an action or none of it, and returns the targets' new versions."""
    if not action.targets:
        raise UserError("Nothing is selected.")
    changes, expected = {}, {}
    for target in action.targets:
        student = _submission(state, target.code).student.id if target.code else ""
        place, make = Slot(action.kind, student, target.subject), _MAKERS[action.kind]
        changes[place] = None if action.undo else make(_Form(state, action, target))
        expected[place] = target.version
    versions = state.book.decide(changes, expected)
    return [versions[place] for place in changes]


def points(text: str, most: float, least: float = 0) -> float:
    if (value := number(text)) is None or not least <= value <= most:
        raise UserError(f"“{text}” is not a number of points from {least:g} to {most:g}.")
    return value


def _submission(state: State, code: str) -> Submission:
    if code not in state.submissions:
        raise UserError("That student is no longer in the inbox. Load the page again.")
    return state.submissions[code]


def _written_mark(form: _Form) -> Decision | None:
    rubric, ticked, typed = form.state.scheme.rubric(form.part), form.action.fields.get("item", []), form.text("score")
    old = form.state.decisions.get(kinds.WrittenMark, form.submission.student.id, form.part.name)
    known = (old.items if old else {}) | rubric
    items = {} if typed else {label: known[label] for label in ticked}
    # Confirming a zero in bulk has no field for a comment, and leaves the one that is there.
    comment = form.text("comment") if "comment" in form.action.fields or not old else old.comment
    if not (items or typed or comment):
        return None
    return kinds.WrittenMark(form.target.answer, items, points(typed, form.part.points) if typed else None, comment)


def _rubric_change(form: _Form) -> Decision:
    """Only what differs from the reference is kept, so that a later edit of the reference still takes effect."""
    most, labels, values = form.part.points, form.action.fields["label"], form.action.fields["points"]
    typed = [(" ".join(label.split()), value.strip()) for label, value in zip(labels, values, strict=True)]
    items = {label: points(value, most, -most) for label, value in typed if label}
    original = form.state.book.run.model_answers[form.part.name].rubric
    return kinds.RubricChange({label: value for label, value in items.items() if original.get(label) != value})


def _override(form: _Form) -> Decision:
    most = form.state.exercises[form.target.subject].points
    return kinds.Override(form.target.answer, points(form.text("score"), most), form.reason())


def _alias(form: _Form) -> Decision:
    if not (name := form.text("name")).isidentifier():
        raise UserError(f"“{name}” is not a name in Python.")
    return kinds.Alias(name)


def _manual_score(form: _Form) -> Decision:
    scheme = form.state.scheme
    score = points(form.text("score"), scheme.max_auto_score)
    return kinds.ManualScore(form.target.answer, score, form.reason(), scheme.dropped_exercises)


def _extension(form: _Form) -> Decision:
    if not (deadline := form.state.job.deadline):
        raise UserError("This sheet has no deadline to extend. Add [deadline] to its sheet.toml.")
    try:
        until = deadline.moment(form.text("until"))
    except ValueError as error:
        raise UserError(f"{error}.") from None
    if until <= deadline.time:
        raise UserError(f"That is not after the deadline, {deadline.time:%Y-%m-%d %H:%M}.")
    return kinds.Extension(until)


def _choice(form: _Form) -> Decision:
    return kinds.Choice(form.text("attempt"), tuple(attempt.key for attempt in form.submission.attempts))


def _owner(form: _Form) -> Decision | None:
    """An address is never set aside as a whole: its next mail may be somebody's work."""
    is_address, whose = form.target.subject.startswith("mail:"), form.text("owner")
    what = f"Mail from {form.target.subject.removeprefix('mail:')}" if is_address else form.text("path")
    if whose == "ignore":
        return None if is_address else kinds.Owner(is_ignored=True, description=f"{what} is set aside.")
    if whose == "new":
        return kinds.Owner(description=f"{what} is a student's who is not listed.")
    if not whose:
        raise UserError("Choose whose it is.")
    student = _submission(form.state, whose).student
    return kinds.Owner(student.handles, description=f"{what} is {student.id}'s.")


def _partner(form: _Form) -> Decision:
    if not {form.target.subject, form.text("of") or form.target.subject} <= form.state.book.students.keys():
        raise UserError("That student is no longer in the inbox. Load the page again.")
    return kinds.Partner(form.text("of"))


_MAKERS: dict[str, Callable[[_Form], Decision | None]] = {
    "WrittenMark": _written_mark,
    "RubricChange": _rubric_change,
    "Override": _override,
    "Alias": _alias,
    "ChosenReading": lambda form: kinds.ChosenReading(form.target.answer, form.text("reading")),
    "ManualScore": _manual_score,
    "Checked": lambda form: kinds.Checked(form.target.answer),
    "Dropped": lambda form: kinds.Dropped(form.reason()),
    "Extension": _extension,
    "Choice": _choice,
    "Owner": _owner,
    "Partner": _partner,
}
