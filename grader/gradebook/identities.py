"""Keeps marks with their students: once anything is decided on a sheet, its ids are written down too."""

from collections.abc import Mapping

from grader.gradebook.decisions import Decision, Decisions, Identity, RosterFile, Slot, slot
from grader.gradebook.store import Changes


def pinned(decisions: Decisions) -> dict[str, Identity]:
    return {place.student: identity for place, identity in decisions.every(Identity).items()}


def pins(identities: Mapping[str, Identity], roster: str | None, decisions: Decisions) -> Changes:
    """What must be written for these ids to be known again. Earlier handles stay valid."""
    changes: dict[Slot, Decision] = {}
    if roster and decisions.get(RosterFile) != RosterFile(roster):
        changes[slot(RosterFile)] = RosterFile(roster)
    for id, new in identities.items():
        old = decisions.get(Identity, id) or Identity(())
        both = (tuple(dict.fromkeys(old.handles + new.handles)), tuple(dict.fromkeys(old.signatures + new.signatures)))
        if (merged := Identity(*both)) != old:
            changes[slot(Identity, id)] = merged
    return changes


def handed_over(heirs: Mapping[str, str], decisions: Decisions) -> Changes:
    """Moves decisions from a former id to the present one. Where both have one, the former's stays in the history."""
    changes: dict[Slot, Decision | None] = {}
    for place, decision in decisions.current.items():
        if heir := heirs.get(place.student):
            changes[place] = None
            if (new := place._replace(student=heir)) not in decisions.current and not isinstance(decision, Identity):
                changes[new] = decision
    return changes
