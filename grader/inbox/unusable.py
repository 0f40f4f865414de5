"""Finds the mail that could not be used, and that its sender can mend."""

from collections.abc import Iterable

from msgspec import structs

from grader.inbox.delivery import Delivery
from grader.inbox.submission import Unassigned
from grader.inbox.tree import Problem


def with_problems(items: Iterable[Unassigned], mails: Iterable[Delivery], staff: frozenset[str]) -> list[Unassigned]:
    """Only a person who is not of the staff, and whose address is not in doubt, is ever told of a problem."""
    problems: dict[str, Problem] = {}
    for sent in mails:
        if not (envelope := sent.envelope) or not sent.is_trusted or envelope.address in staff:
            continue
        if envelope.failed_check or envelope.is_automatic or (sent.forward and sent.forward.failed_check):
            continue
        problems |= {item.path: item.problem for item in sent.skipped}
        if not sent.files:
            problems[sent.path] = "link" if sent.link else "no attachment"
    return [structs.replace(item, problem=problems.get(item.path, "")) for item in items]
