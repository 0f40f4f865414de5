"""`python -m benchmarks [PART ...]` prints the figures in docs/performance.md. Run it on an idle machine."""

import os

from grader.sandbox.host.threads import ONE_THREAD

os.environ.update(ONE_THREAD)

import argparse
import compileall
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from platformdirs import user_cache_path

from benchmarks import peers
from benchmarks.classes import COURSES, ROOT, Class, generate
from grader.autograde.trial import judge
from grader.parallel import cores
from grader.sheet.probing import Trusted
from tests.post import eml

GRADE = str(Path(sys.executable).with_name("grade"))
PEERS = user_cache_path("sheet-grader") / "peers"


class Bench:
    """One generated class in a course of its own, so that no run touches the real one's marks."""

    def __init__(self, folder: Path, sheet: str, size: int, seed: int) -> None:
        self.course = generate(sheet, size, seed)
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        shutil.copytree(COURSES[sheet] / "reference", self.folder / "reference")
        self.inbox = self.course.write(self.folder / sheet)
        self.out = self.folder / "out"
        self.peak_mb = 0.0

    def batch(self, *options: str, cold: bool = True, watch: bool = False, **environment: str) -> float:
        if cold:
            for folder in (self.out, self.folder / "marks"):
                shutil.rmtree(folder, ignore_errors=True)
        start = time.perf_counter()
        command = [GRADE, "batch", self.inbox, "--out", self.out, *options]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment) as batch:
            while watch and batch.poll() is None:
                self.peak_mb = max(self.peak_mb, _harness_mb(batch))
                time.sleep(0.5)
        assert batch.returncode == 0
        return time.perf_counter() - start

    def best(self, *options: str, **environment: str) -> float:
        """Milliseconds a submission: the median of three cold runs."""
        return 1000 * sorted(self.batch(*options, **environment) for _ in range(3))[1] / len(self.course.students)

    def against_peers(self, size: int) -> tuple[dict[str, float], float]:
        """Milliseconds a submission for each peer, once its marks are seen to agree with the last batch's."""
        tools, shared = peers.install(PEERS), set(peers.shared_exercises(self.course))
        few = Class(self.course.reference, self.course.key, self.course.students[:size])
        ours = {
            entry["id"]: {name for name in shared if entry["exercises"][name]["message"] == "Right on every case."}
            for entry in json.loads((self.out / "results.json").read_bytes())["students"][:size]
        }
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        *nbgrader, validate = peers.nbgrader(few, folder / "nbgrader", tools, cores())
        timings = {}
        for name, (seconds, passes) in {
            "nbgrader": nbgrader,
            "Otter": peers.otter(few, folder / "otter", tools, cores()),
        }.items():
            assert passes == ours, {id: passes[id] ^ ours[id] for id in ours if passes[id] != ours[id]}
            timings[name] = 1000 * seconds / size
        failed = sum(len(shared - passed) for passed in ours.values())
        print(f"  marks agree on {size} students × {len(shared)} exercises, of which {failed} fail")
        return timings, validate

    def floor(self, size: int) -> float:
        """Milliseconds a submission for the same calls in one warm process, without isolation or reports."""
        key, students = self.course.key, self.course.students[:size]
        start = time.perf_counter()
        for student in students:
            namespace = {"np": np}
            exec("\n".join(student.answers.values()), namespace)
            for exercise in key.sheet.exercises:
                for check in [] if exercise.is_short_answer else key.checks[exercise.name]:
                    try:
                        for case in check.cases:
                            judge(exercise, check, case, Trusted(namespace[exercise.name]))
                    except Exception:
                        continue
        return 1000 * (time.perf_counter() - start) / len(students)


def light(folder: Path, seed: int) -> None:
    """A shared machine's speed drifts, so the tools take turns, and each round gives its own ratios."""
    bench = Bench(folder, "light", 300, seed)
    print(f"300 light notebooks: floor {bench.floor(300):.1f} ms a submission")
    subprocess.run([GRADE, "release"], cwd=bench.folder, check=True, stdout=subprocess.DEVNULL)
    own = shutil.copy(bench.inbox / "s0000.ipynb", bench.folder / "student_template" / "light")
    for number in range(1, 4):
        print(f"Round {number}: {(ours := bench.best()):.1f} ms a submission")
        check = min(_seconds([GRADE, own]) for _ in range(3))
        timings, validate = bench.against_peers(30)
        for name, theirs in timings.items():
            print(f"  {name}: {theirs:.0f} ms, which is {theirs / ours:.1f} times as long")
        print(f"  self-check {check:.2f} s; nbgrader validate {validate:.2f} s, {validate / check:.1f} times as long")


def regrade(folder: Path, seed: int) -> None:
    """The class comes by mail, and three more mails come late, one at a time."""
    bench = Bench(folder, "light", 303, seed)
    mails = {}
    for path in sorted(bench.inbox.iterdir()):
        mails[path.with_suffix(".eml")] = eml(f"{path.stem}@example.edu", {path.name: path.read_bytes()})
        path.unlink()
    times = []
    for number, (path, mail) in enumerate(mails.items(), 1):
        path.write_bytes(mail)
        times += [bench.batch(cold=False)] if number >= 300 else []
    full, again = times[0], statistics.median(times[1:])
    print(f"300 mails: {full:.1f} s; again with one more: {again:.2f} s, which is {full / again:.1f} times as fast")


def realistic(folder: Path, seed: int) -> None:
    size = 30
    bench = Bench(folder, "sheet4", size, seed)
    everything, ours = (1000 * bench.batch(*options) / size for options in (["--run-all"], []))
    print(
        f"{size} sheet4 notebooks: {ours:.0f} ms; {everything:.0f} ms with --run-all; floor {bench.floor(size):.0f} ms"
    )
    for name, theirs in bench.against_peers(12)[0].items():
        print(f"  {name}: {theirs:.0f} ms: {theirs / ours:.1f} times as long, or {theirs / everything:.1f} times")


def sheet2(folder: Path, seed: int) -> None:
    bench = Bench(folder, "sheet2", 100, seed)
    print(f"100 sheet2 notebooks: {(ours := bench.best()):.0f} ms; floor {bench.floor(100):.0f} ms")
    for name, theirs in bench.against_peers(12)[0].items():
        print(f"  {name}: {theirs:.0f} ms, which is {theirs / ours:.1f} times as long")


def confinement(folder: Path, seed: int) -> None:
    bench = Bench(folder, "light", 300, seed)
    print(f"Unconfined: {bench.best('--no-sandbox'):.1f} ms a light submission")
    for tier in ("namespaces", "landlock"):
        print(f"  {tier}: {bench.best(GRADER_CONFINEMENT=tier):.1f} ms")


def scale(folder: Path, seed: int) -> None:
    small, large = (Bench(folder, "light", size, seed) for size in (300, 3000))
    few, many = small.batch(watch=True), large.batch(watch=True)
    print(f"3,000 notebooks: {many:.1f} s, {many / few:.1f} times 300's {few:.1f} s")
    print(f"  the harness's peak memory: {large.peak_mb:.0f} MB, against {small.peak_mb:.0f} MB")


def commands(folder: Path, seed: int) -> None:
    """One run of each of the other commands."""

    def show(bench: Bench, *commands: str) -> None:
        for command in commands:
            print(f"  grade {command}: {_seconds([GRADE, *command.split()], bench.folder):.1f} s")

    for size in (30, 300):
        print(f"{size} sheet2 notebooks")
        bench = Bench(folder, "sheet2", size, seed)
        ids = [student.id for student in bench.course.students]
        parts = [part.name for part in bench.course.key.sheet.written]
        (bench.inbox / "roster.csv").write_text("\n".join(["id,email", *(f"{id},{id}@example.edu" for id in ids)]))
        rows = [f"{id},{part},1" for id in ids for part in parts]
        (bench.folder / "marks.csv").write_text("\n".join(["student,part,score", *rows]))
        show(bench, "batch sheet2", "mark sheet2 --to-csv blank.csv", "mark sheet2 --from-csv marks.csv")
        show(bench, "export xlsx sheet2 --provisional", "send sheet2", "send sheet2 --drafts --provisional")
        show(bench, "export term --provisional")
    print("The author's commands")
    show(bench, "doctor", "new course", "release sheet2", "release sheet4", "verify sheet2", "verify sheet4")


def _seconds(command: list, folder: Path | None = None) -> float:
    start = time.perf_counter()
    assert subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode in (0, 1)
    return time.perf_counter() - start


def _harness_mb(batch: psutil.Process) -> float:
    try:
        return sum(process.memory_full_info().pss for process in [batch, *batch.children()]) / 2**20
    except psutil.Error:
        return 0


if __name__ == "__main__":
    parts = {part.__name__: part for part in (light, regrade, realistic, sheet2, confinement, scale, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--seed", type=int, default=0, help="draws other classes")
    options = parser.parse_args()
    # pip compiles what it installs, peers included, but not a checkout.
    compileall.compile_dir(ROOT / "grader", quiet=1)
    warnings.simplefilter("ignore", SyntaxWarning)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # For the backups.
        for name in options.parts or parts:
            parts[name](Path(scratch), options.seed)
