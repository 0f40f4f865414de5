"""Whatever TAs decide and students send, every page, table, export and mail shows the same totals."""

import csv
import html
import io
import json
import os
import random
import re
from email import message_from_bytes, policy

import openpyxl
import pytest
from click.testing import CliRunner

from grader import pipeline
from grader.cli.main import grade
from grader.decisions import Slot
from grader.gradebook import review
from grader.gradebook.run import Options
from grader.sandbox.host.canary import tiers
from grader.web.actions import Action, Target, perform
from grader.web.server import make_app
from tests.classroom import WRONG_FIT, job_for, marking, set_deadline
from tests.post import eml, work
from tests.support import students, write_files

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")

IDS = ["ada", "ben", "cy", "dee"]
ROSTER = "id,email\n" + "".join(f"{id},{id}@example.edu\n" for id in IDS)
WORK = [work(proof="A."), work(proof="B.", fit=WRONG_FIT), work(error_rate=None), "{ cut off"]
BONUS = '\n@written(rubric={"All": 2}, bonus=True)\ndef extra():\n    "More."\n    return "So."\n'
CANVAS = "Student,ID,SIS Login ID,Section,toy (5)\n" + "".join(f"{id},{n},{id},A,\n" for n, id in enumerate(IDS))
MOODLE = "Identifier,Full name,Email address,Status,Grade,Maximum Grade\n" + "".join(
    f"Participant {n},{id},{id}@example.edu,,,{{0}}\n" for n, id in enumerate(IDS)
)
STEPS = 25


class Term:
    """A class that changes step by step. Decisions are entered as the marking page sends them."""

    def __init__(self, course, launcher, seed):
        self.course, self.launcher, self.random, self.hours = course, launcher, random.Random(seed), -30
        set_deadline(course)
        with (course / "reference/toy/questions.py").open("a") as questions:
            questions.write(BONUS)
        self.inbox = write_files(course / "submissions/toy", {"roster.csv": ROSTER})
        for id, sent in zip(IDS[:3], [WORK[0], WORK[1], WORK[3]], strict=True):
            self.send(id, sent)
        self.job = job_for(self.inbox)
        self.regrade()
        self.page = marking(self.inbox)

    def send(self, id, sent):
        self.hours += 9
        write_files(self.inbox, {f"{self.hours}.eml": eml(f"{id}@example.edu", {"toy.ipynb": sent}, self.hours)})

    def regrade(self):
        pipeline.grade(self.job, pipeline.Batch(Options(), self.launcher, 1))

    def step(self):
        pick, state = self.random.choice, self.page.state()
        code, one = pick([*state.submissions.items()])
        exercise, part = pick([*state.exercises.values()]), pick([*state.parts.values()])
        files, reason = review.submission_digest(one), {"reason": "Because."}
        decisions = [
            ("Dropped", "", pick([exercise, exercise, part]).name, "", reason),
            (
                "WrittenMark",
                code,
                part.name,
                review.written_digest(part.name, one),
                {"score": pick([0, 0.5, part.points])},
            ),
            (
                "WrittenMark",
                code,
                part.name,
                review.written_digest(part.name, one),
                {"item": pick([*state.scheme.rubric(part)])},
            ),
            (
                "RubricChange",
                "",
                part.name,
                "",
                {"label": pick([*state.scheme.rubric(part)]), "points": pick([-1, part.points])},
            ),
            ("Extension", code, "", "", {"until": "2027-01-17T12:00"}),
            *[("Checked", code, review.flag_key(flag, one), files, {}) for flag in state.scheme.flags(one)],
            *[("Choice", code, "", "", {"attempt": attempt.key}) for attempt in one.attempts[:-1][:1]],
        ]
        if mark := one.result.marks.get(exercise.name):
            decisions += [
                (
                    "Override",
                    code,
                    exercise.name,
                    review.exercise_digest(mark),
                    {"score": pick([0, exercise.points]), **reason},
                )
            ]
        else:
            decisions += [("ManualScore", code, "", files, {"score": state.scheme.max_auto_score, **reason})] * 6
        match pick(["decide"] * 6 + ["undo", "resend", "resend", "regrade"]):
            case "resend":
                self.send(one.student.id, pick(WORK))
                self.regrade()
            case "regrade":
                self.regrade()
            case "undo":
                place = pick([*state.decisions.current] or [Slot("Dropped")])
                state.book.decide({place: None})
            case _:
                kind, whose, subject, answer, fields = pick(decisions)
                version = state.decisions.versions.get(Slot(kind, one.student.id if whose else "", subject), 0)
                fields = {name: [str(value)] for name, value in fields.items()}
                perform(state, Action(kind, [Target(whose, subject, version, answer)], fields))
        assert pipeline.refresh(self.job) == []
        if not self.page.state().is_current:
            self.regrade()

    def shown(self):
        """Each place's total for each student, and each place's maximum."""
        out, state = self.job.out, self.page.state()
        results, most = students(out), state.scheme.max_score
        scores = {"results.json": {id: one["score"] for id, one in results.items()}}
        maxima = {"results.json": {one["max_score"] for one in results.values()}}

        def found(place, pattern, texts):
            matches = {id: re.search(pattern, html.unescape(text), re.DOTALL) for id, text in texts.items()}
            scores[place] = {id: match and match[1] for id, match in matches.items()}
            maxima[place] = {float(most) for match in filter(None, matches.values()) for most in match.groups()[1:]}

        def table(name, id, score, maximum=None):
            rows = list(csv.DictReader(io.StringIO((out / name).read_text(encoding="utf-8-sig"))))
            scores[name], maxima[name] = (
                {row[id]: row[score] for row in rows},
                {float(row[maximum]) for row in rows if maximum},
            )

        # What stands in the folder is read before any export could bring it up to date.
        found(
            "reports",
            r'"total"><b>([\d.]+)</b> of ([\d.]+)',
            {id: (out / one["report"]).read_text(encoding="utf-8") for id, one in results.items()},
        )
        overview = (out / "index.html").read_text(encoding="utf-8")
        lines = {id: next(row for row in overview.split("<tr") if f">{id}</a><td>" in row) for id in IDS}
        found("class page", r'"number">([\d.]+)\*?\s*<td class="signs"', lines)
        maxima["class page"] = {float(re.search(r"Total</button> of ([\d.]+)", overview)[1])}
        assert (
            float(re.search(r"Median for code <b>.*?</b> of ([\d.]+)", overview)[1]) == results["ada"]["max_auto_score"]
        )
        table("grades.csv", "id", "score", "max_score")
        client = make_app(self.page, "secret").test_client()
        found(
            "marking page",
            r'"figures">\s*<span><b>([\d.]+)</b> of ([\d.]+)',
            {id: client.get(f"/secret/student/{state.codes[id]}").text for id in IDS},
        )

        tables = write_files(self.course, {"canvas.csv": CANVAS, "moodle.csv": MOODLE.format(most or 1)})
        commands = [
            ("export", "xlsx", self.inbox),
            ("export", "canvas", self.inbox, tables / "canvas.csv"),
            ("export", "term"),
            ("send", self.inbox, "--drafts"),
        ]
        for command in commands + [("export", "moodle", self.inbox, tables / "moodle.csv")] * bool(most):
            done = CliRunner().invoke(
                grade, [*map(str, command), "--provisional", "--course", str(self.course)], catch_exceptions=False
            )
            assert done.exit_code == 0, done.output
        rows = list(openpyxl.load_workbook(out / "grades.xlsx").active.values)[1:]
        scores["xlsx"], maxima["xlsx"] = {row[0]: row[4] for row in rows}, {row[5] for row in rows}
        table("canvas.csv", "Student", "toy (5)")
        table("../term/term.csv", "id", "toy", "max_score")
        drafts = {id: message_from_bytes((out / f"drafts/{id}.eml").read_bytes(), policy=policy.default) for id in IDS}
        found(
            "mail",
            r"Total: ([\d.]+) of (\d+(?:\.\d+)?)",
            {id: mail.get_body().get_content() for id, mail in drafts.items()},
        )
        if most:
            table("moodle.csv", "Full name", "Grade")
        numbers = {
            place: {id: None if score in (None, "") else round(float(score), 2) for id, score in each.items()}
            for place, each in scores.items()
        }
        return numbers, set().union(*maxima.values())


@pytest.mark.parametrize("seed", range(int(os.environ.get("TERMS", "1"))))
def test_totals_agree_everywhere_and_pass_the_maximum_only_by_a_bonus(course, launcher, seed):
    term, seen = Term(course, launcher, seed), set()
    for _ in range(STEPS):
        term.step()
        scores, [most] = term.shown()
        totals, in_moodle = scores["results.json"], scores.pop("moodle.csv", None)
        assert scores == dict.fromkeys(scores, totals)
        assert in_moodle in (None, {id: score and min(score, most) for id, score in totals.items()})
        for one in students(term.job.out).values():
            assert 0 <= (one["score"] or 0) <= most + (one["written"]["extra"]["score"] or 0)
        seen.add(json.dumps([totals, most]))
    assert len(seen) > STEPS / 5
