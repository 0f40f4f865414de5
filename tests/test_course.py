"""`reference/course.toml` as people save it."""

import pytest

from grader.course import find_course
from grader.errors import UserError
from tests.support import write_files


@pytest.mark.parametrize(
    "content",
    [
        'term = "Frühling 2027"\r\n'.encode("utf-16"),
        'term = "Frühling\N{NO-BREAK SPACE}2027 "'.encode("cp1252"),
        'term = "Fru\u0308hling 2027"',
    ],
)
def test_every_way_of_saving_gives_the_same_term(course, content):
    write_files(course, {"reference/course.toml": content})
    assert find_course(course).term(course / "inbox") == "Frühling 2027"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("reference/course.toml", 'term = "example"', "cannot be “example”"),
        ("reference/course.toml", 'staff = ["tutor at example.edu"]', "“tutor at example.edu” in staff"),
        ("reference/course.toml.txt", "term = 2027", "course.toml.txt is not read"),
        ("course.toml", "term = 2027", "course.toml is not read"),
    ],
)
def test_a_setting_that_would_not_work_as_meant_is_refused(course, name, content, cause):
    with pytest.raises(UserError, match=cause):
        find_course(write_files(course, {name: content}))
