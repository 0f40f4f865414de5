"""Finding a written answer, however its cells were edited."""

import pytest

from grader.notebook.program import read_program
from grader.notebook.written import PLACEHOLDER, find_written, pasted_images
from grader.sheet.loading import load_reference
from tests.support import TOY_COURSE, notebook, text_cell

SHEET = load_reference(TOY_COURSE / "reference" / "toy").sheet
MARKER, NEXT = "**Answer (dual_proof):**", "### 1.7 `fit` (2 points)\n\nReturn the weights."
PROOF = "First this.\n\n### 1. A step\n\nThen that."


def program(content):
    return read_program("a.ipynb" if content.startswith("{") else "a.py", content.encode())


@pytest.mark.parametrize(
    "content",
    [
        notebook(text_cell(f"{MARKER}\n\n{PROOF}"), text_cell(NEXT)),
        notebook(
            text_cell(f"{MARKER}\n\n*{PLACEHOLDER}*"),
            "",
            *map(text_cell, PROOF.split("\n\n")),
            "x = 1",
            text_cell("No."),
        ),
        notebook(text_cell(f"Derive it.\n\nanswer (`Dual_Proof`): {PROOF}\n\n{NEXT}")),
        "# Answer (dual_proof):\n# First this.\n\n# ### 1. A step\n#\n# Then that.\nx = 1\n# No.",
        f'# Answer (dual_proof):\n# {PLACEHOLDER}\nr"""{PROOF}"""\n\n\n# ### 1.7 `fit` (2 points)\n# Return the weights.',
    ],
    ids=range(5),
)
def test_the_whole_answer_is_found_and_no_more(content):
    assert find_written(program(content), SHEET) == {"dual_proof": PROOF}


def test_the_placeholder_is_no_answer():
    assert find_written(program(notebook(text_cell(f"{MARKER}\n\n*{PLACEHOLDER}*"), text_cell(NEXT))), SHEET) == {}


def test_pasted_images_are_told_apart_and_a_new_one_changes_the_answer():
    def pasted(*contents):
        cells = [text_cell("![x](attachment:image.png)", attachments={"image.png": {"image/png": c}}) for c in contents]
        return program(notebook(text_cell(MARKER), *cells, text_cell('<img src="data:image/png;base64,CCCC" width=9>')))

    text, images = find_written(pasted("AAAA", "BBBB"), SHEET)["dual_proof"], pasted_images([pasted("AAAA", "BBBB")])
    assert text.split() == [f"![pasted](attachment:{name})" for name in images]
    assert [image["image/png"] for image in images.values()] == ["AAAA", "BBBB", "CCCC"]
    assert find_written(pasted("AAAA", "DDDD"), SHEET)["dual_proof"] != text
