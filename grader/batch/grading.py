"""Takes submissions to their results, grading none that an earlier run has graded."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from grader.autograde import cache
from grader.autograde.autograder import Autograder
from grader.autograde.cluster import Cluster, cluster
from grader.autograde.confined import confined_autograder
from grader.autograde.result import DIED, Result
from grader.batch.jobs import Job
from grader.decisions import Alias, ChosenReading, Decision, Decisions
from grader.errors import UserError
from grader.flags import Kind
from grader.gradebook.review import submission_digest
from grader.gradebook.run import Options
from grader.inbox.submission import Submission
from grader.machine import check_room
from grader.notebook.program import Unreadable
from grader.notebook.project import attempted
from grader.notebook.work import find_work
from grader.parallel import spread
from grader.sandbox.host.launch import Launcher
from grader.sheet.answer_key import build_key
from grader.sheet.loading import blame_author, reads_other_files
from grader.sheet.reference import Reference
from grader.text import printable


@contextmanager
def start_autograder(
    job: Job, reference: Reference, options: Options, launcher: Launcher, scheduler: str | None, scratch: Path
) -> Iterator[Autograder | Cluster]:
    """On this machine, or on a `scheduler`'s workers. Submissions cannot read `scratch`."""
    key = build_key(reference, job.course.secret_seed(job.sheet))
    if options.timeout:
        key = replace(key, sheet=key.sheet.with_timeout(options.timeout))
    if scheduler:
        with cluster(scheduler, key, job.course, options.timeout, options.sandbox, options.run_all) as workers:
            yield workers
    else:
        private = [job.inbox, job.out, scratch]
        yield confined_autograder(key, launcher, job.course, private, options.sandbox, options.run_all)


@dataclass(frozen=True)
class Grading:
    """`contents` says where the file with each digest lies."""

    autograder: Autograder | Cluster
    cache: cache.Cache
    sheet_folder: Path
    contents: Mapping[str, Path]
    decisions: Decisions

    def results(self, submissions: list[Submission], jobs: int) -> Generator[tuple[str, Result], None, None]:
        """Each student's id and result, as they become known. Verdicts that rest on a clock are confirmed last."""
        waiting = {}
        for submission in submissions:
            if result := self.cache.get(self.cache_name(submission)) if submission.files else submission.result:
                yield submission.student.id, result
            else:
                waiting[submission.student.id] = submission
        # With twice as many under way as a cluster has places, no worker waits for its next submission.
        jobs = 2 * self.autograder.slots if isinstance(self.autograder, Cluster) else jobs
        timed = {}
        with closing(self._spread(self._grade_and_cache, [*waiting.values()], jobs)) as results:
            for id, result in results:
                if _rests_on_clock(result):
                    timed[id] = result
                else:
                    yield id, result
        with closing(self._spread(self._grade, [waiting[id] for id in timed], 1)) as results:
            for id, alone in results:
                self.cache.put(self.cache_name(waiting[id]), result := _confirmed(timed[id], alone))
                yield id, result

    def cache_name(self, submission: Submission) -> str:
        return self.cache.name(submission.files, *self._decided(submission))

    def _spread(
        self, grade: Callable[[Submission], Result], submissions: list[Submission], jobs: int
    ) -> Generator[tuple[str, Result], None, None]:
        return spread(
            lambda submission: (submission.student.id, grade(submission)),
            submissions,
            jobs,
            lambda submission: (submission.student.id, Result("grader_error", DIED)),
            threads=isinstance(self.autograder, Cluster),
        )

    def _grade_and_cache(self, submission: Submission) -> Result:
        if not _rests_on_clock(result := self._grade(submission)):
            self.cache.put(self.cache_name(submission), result)
        return result

    def _grade(self, submission: Submission) -> Result:
        aliases, choices = self._decided(submission)
        try:
            with blame_author(self.sheet_folder, "in the grader"):
                try:
                    work = find_work(submission.read(self.contents), self.autograder.key.sheet)
                except Unreadable as error:
                    return Result("unreadable", printable(str(error)))
                # Another name counts only while the proper one is absent.
                proper = {
                    name
                    for program in work.programs
                    if aliases
                    for name in attempted(program, self.autograder.key.sheet)
                }
                aliases = {name: alias for name, alias in aliases.items() if name not in proper}
                result = self.autograder.mark(replace(work, aliases=aliases, choices=choices))
            return structs.replace(result, is_repeatable=False) if reads_other_files(self.sheet_folder) else result
        except UserError as fault:
            check_room(fault)
            return Result("grader_error", printable(str(fault)))

    def _decided(self, submission: Submission) -> tuple[dict[str, str], dict[str, str]]:
        """By exercise: the other name that a TA has accepted, and the reading chosen for these very files."""
        decided, files = self._by_student.get(submission.student.id, []), submission_digest(submission)
        return (
            {name: one.name for name, one in decided if isinstance(one, Alias)},
            {name: one.reading for name, one in decided if isinstance(one, ChosenReading) and one.answer == files},
        )

    @cached_property
    def _by_student(self) -> dict[str, list[tuple[str, Decision]]]:
        found = defaultdict(list)
        for place, decision in self.decisions.current.items():
            found[place.student].append((place.subject, decision))
        return found


def _rests_on_clock(result: Result) -> bool:
    return any(mark.rests_on_clock for mark in result.marks.values())


def _confirmed(first: Result, alone: Result) -> Result:
    """If the run on its own disagrees, the better of the two stands until a TA has looked."""
    scores, again = ({name: mark.score for name, mark in result.marks.items()} for result in (first, alone))
    if scores == again:
        return alone
    better = alone if sum(again.values()) > sum(scores.values()) else first
    names = ", ".join(f"`{name}`" for name in scores if scores[name] != again.get(name))
    flag = Kind.not_repeatable(names)
    return structs.replace(better, is_repeatable=False, flags=(*better.flags, flag))
