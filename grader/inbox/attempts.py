"""Makes one submission of a student's attempts: the last code in time, with what earlier and later mails add."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath

from msgspec import structs

from grader.decisions import Choice
from grader.flags import Flag, Kind
from grader.inbox.delivery import Delivery, answers_in
from grader.inbox.submission import Attempt, Submission
from grader.inbox.tree import File, digests
from grader.notebook.self_check_record import is_record
from grader.notebook.work import is_document
from grader.sheet.deadline import Deadline
from grader.sheet.outline import Sheet
from grader.text import clip

Files = dict[str, File]


@dataclass(frozen=True)
class Conditions:
    """The deadline and the TAs' decisions that hold for one student."""

    sheet: Sheet
    deadline: Deadline | None
    extension: datetime | None
    choice: Choice | None

    def time(self, delivery: Delivery) -> datetime | None:
        if delivery.time is None:
            return None
        if self.deadline:
            return self.deadline.local(delivery.time)
        return delivery.time if delivery.time.tzinfo else delivery.time.replace(tzinfo=UTC)

    def days_late(self, delivery: Delivery) -> int:
        """An LMS's late flag has no time, so it counts as one day, and not at all against an extension."""
        if delivery.time and self.deadline:
            return self.deadline.days_late(delivery.time, self.extension)
        return int(bool(delivery.is_late) and not self.extension)


def combine(deliveries: list[Delivery], conditions: Conditions) -> tuple[Files, Submission]:
    """The files that count, and a submission that has no owner yet."""
    ordered = sorted(
        deliveries, key=lambda d: (bool(d.is_late), (t := conditions.time(d)) is not None, t or 0, d.sequence, d.path)
    )
    copies = _copies(ordered, conditions)
    distinct = [d for d in ordered if d.files and d.path not in copies]
    choice = conditions.choice and conditions.choice.attempt
    if any(d.programs and not d.is_doubted for d in distinct):
        distinct = [d for d in distinct if not d.is_doubted or d.key == choice]
    code = [d for d in distinct if d.programs] or distinct
    chosen = next((d for d in code if d.key == choice), None)
    eligible = code[: code.index(chosen) + 1] if chosen else [d for d in code if not conditions.days_late(d)] or code
    files, main, flags = _code(eligible, chosen, conditions.sheet)
    extras = [d for d in distinct if d not in code]
    for extra in extras:
        files = _beside(files, extra.files)
    submission = Submission((), digests(files), tuple(_attempt(d, main, files, copies, conditions) for d in ordered))
    if main is None:
        return files, submission
    days = conditions.days_late(main)
    late = [extra for extra in extras if conditions.days_late(extra) and not days]
    flags += [Kind.late_extra(extra.path) for extra in late]
    flags += [*_concerns(main, code, eligible, chosen, conditions), *_earlier_copies(ordered, days, conditions)]
    return files, structs.replace(
        submission,
        time=conditions.time(main),
        is_untimed=bool(conditions.deadline) and _is_untimed(main, conditions),
        days_late=days,
        penalty_share=conditions.deadline.penalty(days) if conditions.deadline else 0,
        thread=next((d.envelope for d in [main, *reversed(distinct)] if d.envelope and not _is_anothers_mail(d)), None),
        flags=(*flags, *(flag for delivery in ordered for flag in delivery.flags)),
    )


def _is_anothers_mail(delivery: Delivery) -> bool:
    return delivery.is_given or delivery.kind == "given"


def _earlier_copies(ordered: list[Delivery], days_late: int, conditions: Conditions) -> list[Flag]:
    earlier = [d for d in ordered if d.is_copy and d.time and conditions.days_late(d) < days_late]
    return [Kind.earlier_copy(copy.path) for copy in earlier]


def _attempt(
    delivery: Delivery, main: Delivery | None, used: Files, copies: set[str], conditions: Conditions
) -> Attempt:
    late = bool(conditions.days_late(delivery))
    attempt = partial(Attempt, delivery.key, delivery.path, conditions.time(delivery), late, digests(delivery.files))
    if delivery is main:
        return attempt("counted")
    if not delivery.files:
        return attempt("empty")
    if delivery.path in copies:
        return attempt("duplicate")
    return attempt("superseded" if set(used.values()).isdisjoint(delivery.files.values()) else "merged")


def _copies(ordered: list[Delivery], conditions: Conditions) -> set[str]:
    """The paths of mails saved twice, forwarded as well as received, or whose attachments were also saved by hand."""

    def repeats(delivery: Delivery, other: Delivery) -> bool:
        if other.key == delivery.key or not delivery.is_part_of(other):
            return other.key == delivery.key
        if (delivery.forward and delivery.time) or delivery.is_late is not None:
            # A student may have sent the same files again, late, to the other TA.
            return conditions.days_late(other) <= conditions.days_late(delivery)
        return delivery.time is None

    copies, originals = set(), list[Delivery]()
    for delivery in sorted(ordered, key=lambda d: (d.is_copy, d.time is None, d.forward is not None, -len(d.files))):
        if delivery.is_copy or any(repeats(delivery, other) for other in originals):
            copies.add(delivery.path)
        else:
            originals.append(delivery)
    return copies


def _code(attempts: list[Delivery], chosen: Delivery | None, sheet: Sheet) -> tuple[Files, Delivery | None, list[Flag]]:
    """A later attempt replaces an earlier one only if no answer is lost by that."""
    if not attempts:
        return {}, None, []
    files, main, flags = attempts[0].files, attempts[0], list[Flag]()
    for later in attempts[1:]:
        before, now = _answers(files, sheet), _answers(later.files, sheet)
        replaced, merged = _replaced(files, later, sheet), _merged(files, later)
        is_helper = not _has_notebook(later.files) and _answers(merged, sheet) >= before
        # A chosen module that answers again what the files beside it do is another version, and no helper.
        kept = {name: file for name, file in merged.items() if not later.has(file)}
        is_helper &= not (later is chosen and now & _answers(kept, sheet))
        is_whole = (later is chosen and not is_helper) or now >= before
        # Sending the same files again, to ask whether they arrived, or to put a name right, makes them no later.
        if later is not chosen and later.content == main.content:
            files = files if later.files.keys() == main.files.keys() else replaced
            continue
        if later is not chosen and digests(replaced if is_whole else merged) == digests(files):
            continue
        if is_whole:
            files, main, flags = replaced, later, []
        elif is_helper:
            files, main = merged, later
            brought = clip(", ".join(later.files), 80)
            flags.append(Kind.added_to_earlier(later.path, brought))
        else:
            files = _beside(files, _documents(later.files))
            lost = clip(", ".join(sorted(before - now)), 80)
            flags.append(Kind.later_lacks_answers(later.path, lost, main.path))
    return files, main, [] if chosen else flags


def _concerns(
    main: Delivery, code: list[Delivery], eligible: list[Delivery], chosen: Delivery | None, conditions: Conditions
) -> list[Flag]:
    flags: list[Flag] = []
    if conditions.choice:
        new = [d.path for d in code if d.key not in conditions.choice.among]
        flags += map(Kind.after_choice, new)
    if not chosen and len(code) > 1 and any(d.time is None and not d.sequence for d in eligible):
        flags.append(Kind.order_unknown(main.path))
    if not chosen and code[-1] not in eligible and not _answers(main.files, conditions.sheet):
        flags.append(Kind.only_late_answers(main.path, code[-1].path))
    days_matter = conditions.extension or (conditions.deadline and conditions.deadline.penalty_percent_per_day)
    if main.is_late and not main.time and days_matter:
        counted = "within the extension" if conditions.extension else "one day late"
        flags.append(Kind.late_by_unknown_time(detail=counted))
    if main.forward and not main.is_trusted and conditions.days_late(_as_forwarded(main)) > conditions.days_late(main):
        dated = f", which is {time:%d %b %H:%M}" if (time := conditions.time(main)) else ""
        flags.append(Kind.forwarded_late(main.forward.address, detail=dated))
    return flags


def _is_untimed(delivery: Delivery, conditions: Conditions) -> bool:
    """A mail that was forwarded in time was sent in time, whenever that was."""
    latest = _as_forwarded(delivery)
    return delivery.time is None and delivery.is_late is None and not (latest.time and not conditions.days_late(latest))


def _as_forwarded(delivery: Delivery) -> Delivery:
    return replace(delivery, time=delivery.forward.time) if delivery.forward else delivery


def _replaced(files: Files, later: Delivery, sheet: Sheet) -> Files:
    """Documents always stay, since two photos may both be `image.jpg`. So do helpers and data not sent again."""
    resent = {PurePosixPath(name).name for name in later.files}

    def is_replaced(name: str, file: File) -> bool:
        is_work = _has_notebook({name: file}) or bool(_answers({name: file}, sheet))
        return PurePosixPath(name).name in resent or is_work or is_record(name)

    kept = {name: file for name, file in files.items() if is_document(name) or not is_replaced(name, file)}
    return _beside(later.files, kept)


def _merged(files: Files, later: Delivery) -> Files:
    """A corrected helper takes the place of the one with its name, in whichever subfolder that is."""

    def place(name: str) -> str:
        same = [other for other in files if PurePosixPath(other).name == name]
        return same[0] if len(same) == 1 else name

    return _beside(files | {place(name): file for name, file in later.files.items()}, _documents(files))


def _beside(files: Files, more: Files) -> Files:
    """Adds the files that are not there yet, under another name if theirs is taken."""
    files, present = dict(files), {file.digest for file in files.values()}
    for name, file in more.items():
        if file.digest not in present or (name not in files and not is_document(name)):
            place = PurePosixPath(name)
            files[str(place.with_stem(f"{place.stem}-{file.digest[:4]}")) if name in files else name] = file
    return files


def _documents(files: Files) -> Files:
    return {name: file for name, file in files.items() if is_document(name)}


def _has_notebook(files: Files) -> bool:
    return any(".ipynb" in name.lower() for name in files)


def _answers(files: Files, sheet: Sheet) -> set[str]:
    return {answer for file in files.values() if file.is_program for answer in answers_in(file, sheet)}
