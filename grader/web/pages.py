"""The marking page's routes."""

import json
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import msgspec
from flask import Blueprint, Response, abort, current_app, redirect, request, send_file, url_for
from jinja2 import ChoiceLoader, Environment, PackageLoader
from werkzeug.wrappers import Response as AnyResponse

from grader.decisions import Slot
from grader.errors import UserError
from grader.gradebook import review
from grader.gradebook.totals import written_score
from grader.notebook.self_check_record import is_record
from grader.reports import writing
from grader.reports.pages import templates
from grader.web.actions import Action, perform
from grader.web.file_viewer import VIEWABLE, show_files, typeset_answer
from grader.web.marking import Marking
from grader.web.state import State

routes = Blueprint("web", __name__, static_folder="static")


@cache
def _templates() -> Environment:
    loaders = [PackageLoader("grader.web"), PackageLoader("grader.reports")]
    return templates().overlay(loader=ChoiceLoader(loaders), cache_size=50)


def _marking() -> Marking:
    marking: Marking = current_app.config["MARKING"]
    return marking


def _render(name: str, state: State, **values: Any) -> str:
    marking = _marking()

    def place(kind: str, code: str = "", subject: str = "") -> Slot:
        return Slot(kind, state.submissions[code].student.id if code else "", subject)

    def target(kind: str, code: str = "", subject: str = "", answer: str = "") -> str:
        return json.dumps([code, subject, state.decisions.versions.get(place(kind, code, subject), 0), answer])

    def who(code: str) -> str:
        owners = state.submissions[code].owners
        if not marking.shows_names:
            return f"{'Group' if owners[1:] else 'Student'} {code[:5]}"
        return ", ".join(f"{owner.name} ({owner.id})".removeprefix(" ") for owner in owners)

    helpers = {
        "link": lambda page, **arguments: url_for(f"web.{page}", **arguments),
        "target": target,
        "decided": lambda *names: state.decisions.current.get(place(*names)),
        "history": lambda *names: state.book.store.history(place(*names)),
        "who": who,
        "files": lambda files, names, programs: show_files(state.book.copies, files, names, programs),
        "review": review,
        "written_score": written_score,
        "is_record": is_record,
    }
    return _templates().get_template(name).render(state=state, sheet=state.sheet, marking=marking, **helpers, **values)


@routes.get("/")
def overview() -> str:
    return _render("overview.html", _marking().state())


@routes.get("/part/<name>")
def next_left(name: str) -> AnyResponse:
    """The next answer that needs a mark, after the one named, going on to later parts."""
    state = _marking().state()
    names, after = list(state.parts), request.args.get("after", "")
    start = names.index(name) if name in names else abort(404)
    if not after and not state.left(part := state.parts[name]) and (queue := state.queue(part)):
        return redirect(url_for(".answer", name=name, code=next(iter(queue))))
    for later in names[start:] + names[:start]:
        left = [code for code in state.left(state.parts[later]) if (later, code) != (name, after)]
        if left:
            code = min(left, key=lambda code: (later == name and code < after, code))
            return redirect(url_for(".answer", name=later, code=code))
    return redirect(url_for(".overview"))


@routes.get("/part/<name>/<code>")
def answer(name: str, code: str) -> str:
    state = _marking().state()
    part = state.parts.get(name) or abort(404)
    queue = state.queue(part)
    submission = state.submissions[code] if code in queue else abort(404)
    typeset = typeset_answer(state.book.copies, submission, name)
    is_whole = typeset is None or "whole" in request.args
    return _render(
        "answer.html",
        state,
        part=part,
        code=code,
        submission=submission,
        queue=queue,
        answer=typeset,
        is_whole=is_whole,
    )


@routes.get("/not-found")
def not_found() -> str:
    return _render("not_found.html", _marking().state())


@routes.get("/exercise/<name>")
def exercise(name: str) -> str:
    state = _marking().state()
    return _render("exercise.html", state, exercise=state.exercises.get(name) or abort(404))


@routes.get("/inbox")
def inbox() -> str:
    return _render("inbox.html", _marking().state())


@routes.get("/student/<code>")
def student(code: str) -> str:
    state = _marking().state()
    submission = state.submissions.get(code) or abort(404)
    return _render("student_page.html", state, code=code, submission=submission, deadline=state.job.deadline)


@routes.get("/report/<code>")
def report(code: str) -> bytes:
    state = _marking().state()
    submission = state.submissions.get(code) or abort(404)
    return writing.report(state.book, submission.student.id)


@routes.get("/work/<code>")
def work(code: str) -> str:
    state = _marking().state()
    submission = state.submissions.get(code) or abort(404)
    return _render("files.html", state, code=code, listed=submission.files)


@routes.get("/delivery/<key>")
def delivery(key: str) -> str:
    state = _marking().state()
    run = state.book.run
    attempts = {attempt.key: attempt.files for submission in run.submissions for attempt in submission.attempts}
    listed = (attempts | {item.key: item.files for item in run.unassigned}).get(key) or abort(404)
    return _render("files.html", state, code="", listed=listed)


@routes.get("/file/<digest>")
def file(digest: str) -> Response:
    state = _marking().state()
    suffix = PurePosixPath(
        next((name for name, file in state.book.run.student_files() if file == digest), None) or abort(404)
    ).suffix.lower()
    if not (path := state.book.copies.path(digest)).exists():
        abort(404)
    kind = VIEWABLE.get(suffix, "application/octet-stream")
    return send_file(path, kind, as_attachment=suffix not in VIEWABLE, download_name=f"{digest[:8]}{suffix}")


@routes.post("/decide")
def decide() -> dict[str, Any]:
    """For a written mark the answer also has what the page must update, since that page is not loaded again."""
    marking = _marking()
    try:
        action = msgspec.json.decode(request.get_data(), type=Action)
        versions = perform(marking.state(), action)
    except (msgspec.MsgspecError, KeyError, ValueError) as error:
        raise UserError(f"That could not be saved ({error}). Load the page again.") from None
    marking.changed()
    if action.kind != "WrittenMark":
        return {"versions": versions}
    state, target = marking.state(), action.targets[0]
    part = state.parts[target.subject]
    score = state.scheme.written(state.submissions[target.code], part).score
    return {"versions": versions, "score": score, "left": len(state.left(part))}


@routes.post("/names")
def names() -> dict[str, Any]:
    _marking().shows_names ^= True
    return {}


@routes.post("/regrade")
def regrade() -> dict[str, Any]:
    _marking().regrade()
    return {}
