"""Flags: what a TA has to look at before a total is final. They are stored as records, and worded when shown."""

from enum import Enum

from msgspec import Struct

from grader.text import printable


class Flag(Struct, frozen=True):
    """`kind` names a `Kind`. It and `about` identify the flag, and `detail` is only shown."""

    kind: str
    about: tuple[str, ...] = ()
    detail: str = ""

    def __str__(self) -> str:
        return printable(Kind[self.kind].value.format(*self.about, detail=self.detail))


class Kind(Enum):
    """The names are stored, and must stay. The wording may change."""

    # Whose the work is.
    maybe_theirs = "{0} may be this student's. Settle it on the inbox's page."
    has_anothers_id = "The roster now calls this student {0}. Their marks stay under {1}, which it gives to another."
    signed_by_another = "{0} is signed “{1}”, which may be another student."
    signed_by_several = "{0} holds work signed by {1}."
    named_in_others_work = "{0} names this student, but is credited to its sender. Move it, or add them to its group."
    same_as_classmates = "{0} may hold a classmate's work: {detail}."
    perhaps_added = "{0} is forwarded. {detail}"
    forwarded_by_stranger = (
        "Is {0} the work of {1}, whom it quotes, or of {2}, who sent it? It was credited to the first."
    )
    failed_sender_check = "{0} failed the mail server's {detail} check, so it may be forged. It replaces no other work."
    holds_reference = "{0} came with the reference's own code, which was left out. Find out how the student got it."
    forwards_a_student = "{0} forwards a mail from {1}, and was credited to the one who sent it on."
    forwarded_without_address = "{0} is forwarded, but does not say from which address. Check its owner and its time."

    # Groups.
    partner_not_credited = "{0} also belongs to {1}, who is not credited with it. {detail}"
    not_credited = "{0}, from {1}, also belongs to this student, who is not credited with it. {detail}"
    unknown_partner = "{0} also names “{1}”, which fits no one student. Add the partner, if there is one."
    unknown_members = "{0} is the work of the group “{1}”, whose other members are not known. Add them."
    partners_changed = (
        "The attempts name different partners. Those in {0} are credited: check that it is the one that counts."
    )
    sender_among_signers = "It is not known which of those who signed {0} sent it. It is taken to be {1}."
    marked_apart = "{0} were each marked before they became a group. Only the marks of {1} count."
    group_too_large = "{0} have worked together, but `max_group_size` is {detail}."
    members_differ = "{0} are a group, but have sent different work. Check that the right attempt counts."

    # Which attempt counts, and when it came.
    added_to_earlier = "{0} brings only {1}. It was added to the earlier work."
    later_lacks_answers = "{0} came later but has no answer to {1}, so {2} was graded."
    after_choice = "{0} came in after a TA chose which attempt counts."
    order_unknown = "It is not known which attempt is the last. {0} was graded."
    only_late_answers = "{0} was in time but has no answers, and {1} came late."
    late_extra = "{0} came late. Its files are attached, without a penalty."
    earlier_copy = "{0} says that the same files were sent earlier. That was not counted."
    late_by_unknown_time = "The LMS says that it was late, but not by how much. It was counted as {detail}."
    lms_draft = "{0} is a draft in Moodle, and was never submitted. It was graded. Does it count?"
    forwarded_late = "{0} forwarded this after the deadline. The quoted mail's date counts{detail}. Accept it?"

    # Files that could not be used.
    unopened = "{0}: {detail}"
    empty_archive = "{0} is an empty archive. Ask for it again."
    damaged_program = "{0} was graded, but {detail}"
    left_out = "{0} holds other answers, and is left out."
    only_documents = "There is no notebook or module, only documents."
    not_started = "No exercise is started. The work may be in another file, or the wrong one was sent."

    # Points that may not be due to the student's own logic.
    missing_module = "Marks were lost for want of the module `{0}`."
    doubt = "Check {0}. {detail}"
    two_readings = "There are two readings of {detail}."
    other_answers = "{0} was graded, but {1} holds other answers."
    passed_own_check = "The student's own check passed {0}, but the same public cases fail here.{detail}"
    not_repeatable = "Check {0}. It rests on a time limit, and a second run gave another verdict. The better counts."

    # Decisions that no longer fit.
    changed_since_marked = "The answer or rubric has changed since a TA marked {0}. Marks are kept."
    files_changed = "The files have changed since a TA gave points for them. The points are kept."
    maximum_changed = "A TA gave {0} for the code by hand, and the maximum has since changed to {1}. Give it again."
    graded_after_all = "A TA gave {0} for the code by hand. Now it could be graded, and that counts."

    # A stored flag whose kind cannot be told.
    other = "{0}"

    def __call__(self, *about: str, detail: str = "") -> Flag:
        return Flag(self.name, about, detail)
