import pytest


@pytest.fixture(params=["marker", "run_all"], ids=["default", "run_all"])
def either_path(request):
    """Each of the two autograders, for tests of stray statements that the default path may skip."""
    return request.getfixturevalue(request.param)
