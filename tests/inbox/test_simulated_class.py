"""Made-up classes that know the truth, and behave as real ones do. Set MAILS to try more than one quick round.

A mishap always leaves some sign: a pair signs with both names, and so does one who uses a sibling's address.
"""

import itertools
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from grader.inbox.intake import Rules, read_inbox
from grader.inbox.solutions import solution_bodies
from grader.sheet.loading import load_reference
from tests.post import message
from tests.support import TOY_COURSE, cells, module, write_files

REFERENCE = load_reference(TOY_COURSE / "reference/toy")
TUTOR, LECTURER = "tutor@example.edu", "lecturer@example.edu"
GIVEN = "Ada Ben Chen Dara Emil Farah Goran Hana Ivo Jürgen Kim Lena Mateo Na Omar Pia Quin Rosa Sven Tariq Uma Vera Wei Yusuf Zoë".split()
FAMILY = "Adler Berg Costa Dubois Eze Fischer García Haddad Ito Jung Kowalski Li Müller Novak Okafor Patel Rossi Silva Tanaka Ueda Vogel Wang Young Zhang Åberg Brandt Cohen Diaz Evans Fox".split()
SIZE = 120
# The share of the students who do each.
RATES = {
    "sends nothing": 0.04,
    "works in a pair": 0.3,
    "pairs though it is not allowed": 0.005,
    "does not sign": 0.1,
    "misspells a name": 0.01,
    "writes from a private address": 0.06,
    "has a nickname there": 0.2,
    "adds a plus to the address": 0.01,
    "uses a sibling's address": 0.003,
    "resends": 0.25,
    "has the partner resend": 0.02,
    "asks a question": 0.05,
    "writes to the tutor, who forwards it": 0.04,
    "forwards the announcement": 0.02,
    "replies to all with a classmate's file": 0.004,
    "attaches a classmate's file": 0.002,
    "forgets the attachment": 0.02,
    "has a question forwarded with the solution": 0.004,
    "is forged": 0.002,
}


@dataclass(eq=False)
class Person:
    id: str
    name: str
    addresses: list[str] = field(default_factory=list)


class Simulation:
    """`owners` has, by the tag in each file, whose work it is, and `last` the tag that should count for each student."""

    def __init__(self, seed, group_size, mishaps=1):
        self.random, self.mishaps = random.Random(seed), mishaps
        self.mails, self.owners, self.last = [], {}, {}
        pick = self.random.choice
        # With so few names, a class has several namesakes.
        self.people = [Person(f"s{n}", f"{pick(GIVEN)} {pick(FAMILY)}", [f"s{n}@example.edu"]) for n in range(SIZE)]
        waiting, self.sent = [one for one in self.people if not self.does("sends nothing")], []
        while waiting:
            is_pair = self.does("works in a pair", 1) if group_size > 1 else self.does("pairs though it is not allowed")
            self.hand_in([waiting.pop() for _ in range(min(1 + is_pair, len(waiting)))])

    def does(self, what, factor=None):
        is_usual = what in ("resends", "does not sign", "sends nothing", "has a nickname there")
        return self.random.random() < RATES[what] * (factor or (1 if is_usual else self.mishaps))

    def write(self, team, signs):
        tag = f"work{len(self.owners)}"
        self.owners[tag] = set(team)
        names = [one.name[:-2] + one.name[-1] if self.does("misspells a name") else one.name for one in team]
        addresses = [one.addresses[0] if self.random.random() < 0.8 else "" for one in team]
        head = f"# Name: {names[0]}\n# Email: {addresses[0]}\n" * signs
        if team[1:] and self.random.random() < 0.7:
            head += f"# Partner (name and email, if any): {names[1]}, {addresses[1]}"
        elif team[1:]:
            head = f"# Name: {self.random.choice([' and ', ', ', ' & ']).join(names)}\n# Email: {', '.join(addresses) * all(addresses)}"
        return tag, module(head, f"# {tag}", *cells())

    def sender(self, person):
        name, address = person.name, person.addresses[0]
        if self.does("writes from a private address"):
            name, address = "Sunny" if self.does("has a nickname there") else name, f"home{person.id}@home.example.edu"
        elif self.does("adds a plus to the address"):
            address = address.replace("@", "+ml@")
        person.addresses.append(address)
        return f"{name} <{address}>"

    def post(self, sender, files=None, **more):
        self.mails.append(mail := message(sender, files, len(self.mails) / 100 - 50, **more))
        return mail

    def quote(self, sender):
        return f"---------- Forwarded message ---------\nFrom: {sender}\nDate: Wed, Jan 13, 2027 at 10:00 AM\nSubject: Toy\n"

    def hand_in(self, team):
        person, pick = team[0], self.random.choice
        sender, signs = self.sender(person), bool(team[1:]) or not self.does("does not sign")
        if self.sent and self.does("uses a sibling's address"):
            sender, signs = pick(self.sent)[0], True
        copied = {"Cc": team[1].addresses[0]} if team[1:] else {}
        if self.does("forgets the attachment"):
            self.post(sender)
        if self.sent and self.does("attaches a classmate's file"):
            self.post(sender, {"toy.py": pick(self.sent)[1]})
        for attempt in range(1 + self.does("resends")):
            if attempt and team[1:] and self.does("has the partner resend"):
                sender = self.sender(team[1])
            tag, work = self.write(team, signs)
            self.last |= dict.fromkeys(team, tag)
            if self.does("writes to the tutor, who forwards it"):
                original = message(sender, {"toy.py": work}, len(self.mails) / 100 - 50, to=TUTOR)
                inline = {"files": {"toy.py": work}, "text": pick(["", "This came to me.\n\n"]) + self.quote(sender)}
                self.post(
                    TUTOR,
                    subject="Fwd: Toy",
                    **pick([inline, {"files": {"Toy.eml": original}}])
                    if not attempt
                    else {"files": {"Toy.eml": original}},
                )
            elif self.does("forwards the announcement"):
                self.post(sender, {"toy.py": work}, subject="Fwd: Toy", text=self.quote(f"The Lecturer <{LECTURER}>"))
            else:
                self.post(sender, {"toy.py": work}, **copied)
        if self.does("asks a question"):
            self.post(sender, subject="A question")
        if self.sent and self.does("replies to all with a classmate's file"):
            self.post(sender, {"toy.py": pick(self.sent)[1]}, subject="Re: Toy")
        if self.does("has a question forwarded with the solution"):
            solution = pick([(TOY_COURSE / "reference/toy/questions.py").read_text(), module("# staff", *cells())])
            note, subject = (
                pick(["The model solution is attached.", "Can you answer this?"]),
                pick(["Fwd: A question", "Re: Fwd: A question"]),
            )
            self.post(TUTOR, {"toy.py": solution}, subject=subject, text=f"{note}\n\n{self.quote(sender)}")
        if self.does("is forged"):
            failed = {
                "Authentication-Results": "mx.example.edu; spf=fail; dkim=none; dmarc=fail header.from=example.edu"
            }
            self.post(
                f"{person.name} <{person.addresses[0]}>",
                {"toy.py": module(f"# Name: {person.name}", "# forged", *cells())},
                **failed,
            )
        self.sent.append((sender, work))

    def read(self, folder, group_size, with_roster):
        inbox = write_files(folder / "inbox", {f"{n}.eml": mail.as_bytes() for n, mail in enumerate(self.mails)})
        rows = "".join(f"{one.id},{one.name},{one.addresses[0]}\n" for one in self.people)
        roster = write_files(folder, {"roster.csv": f"id,name,email\n{rows}"}) / "roster.csv" if with_roster else None
        sheet = replace(REFERENCE.sheet, max_group_size=group_size)
        return read_inbox(inbox, Rules(sheet, None, roster, (TUTOR,), solutions=solution_bodies(REFERENCE)), folder)

    def faults(self, intake):
        """Whatever has gone wrong without a flag or a question."""

        def tags(files):
            return {
                tag
                for digest in files.values()
                for tag in re.findall(r"work\d+", intake.contents[digest].read_text()) or ["nobody's"]
            }

        # A report goes to the student's address, or else can only be handed to somebody of that name.
        reached = {address: [one] for one in self.people for address in one.addresses}
        seen = {tag for item in intake.unassigned for tag in tags(item.files)}
        credited = set()
        for submission in intake.submissions:
            if any(b"@exercise" in intake.contents[digest].read_bytes() for digest in submission.files.values()):
                yield f"{submission.student.id} has the reference"
            if submission.flags:
                seen |= {tag for attempt in submission.attempts for tag in tags(attempt.files)}
                continue
            for owner, tag in itertools.product(submission.owners, tags(submission.files)):
                people = reached.get(owner.email) or [
                    one for one in self.people if one.name[:-2] == owner.name[: len(one.name) - 2]
                ]
                credited |= {(one, tag) for one in people}
                if self.owners.get(tag, set()).isdisjoint(people):
                    yield f"{owner.id} has {tag}"
        flagged = {
            one
            for each in intake.submissions
            if each.flags
            for owner in each.owners
            for one in reached.get(owner.email, ())
        }
        for person, tag in self.last.items():
            if (person, tag) not in credited and tag not in seen and person not in flagged:
                yield f"{person.id} has lost {tag}"


def test_no_work_goes_astray_unasked_and_few_students_need_a_question(tmp_path):
    tally, faults = Counter(), []
    # The share of questions is measured with a roster and the usual rates. The other classes have more mishaps.
    kinds = [*itertools.product([1] * 4, [1, 2], [True]), *itertools.product([8], [1, 2], [True, False]), (1, 2, False)]
    rounds = itertools.cycle(kinds)
    for seed, (mishaps, group_size, with_roster) in enumerate(rounds):
        if seed >= len(kinds) and tally["mails"] >= int(os.environ.get("MAILS", "0")):
            break
        simulation = Simulation(seed, group_size, mishaps)
        intake = simulation.read(tmp_path / str(seed), group_size, with_roster)
        faults += [(seed, fault) for fault in simulation.faults(intake)]
        tally["mails"] += len(simulation.mails)
        if with_roster and mishaps == 1:
            asked = {owner.id for one in intake.submissions if one.flags for owner in one.owners}
            loose = [item for item in intake.unassigned if item.files and not asked.intersection(item.suggestions)]
            tally.update(students=SIZE, asked=len(asked) + len(loose))
    print(dict(tally))
    assert faults == []
    assert 0 < tally["asked"] <= 0.05 * tally["students"]
