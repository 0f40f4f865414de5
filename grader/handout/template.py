"""Writes the sheet as a notebook and as a module for students to fill in, and the handout's README."""

import textwrap
from collections.abc import Iterator
from importlib.metadata import packages_distributions

from nbformat.v4.nbbase import new_code_cell as code
from nbformat.v4.nbbase import new_markdown_cell as markdown
from nbformat.v4.nbbase import new_notebook
from nbformat.v4.nbjson import JSONWriter

from grader.notebook.written import PLACEHOLDER, answer_heading
from grader.sheet.outline import Exercise, Given, Part, Sheet, Written
from grader.text import count

_USUAL_IMPORTS = {"matplotlib": "import matplotlib.pyplot as plt", "numpy": "import numpy as np"}
_WIDTH = 100
_NEXT_PARAGRAPH, _NEXT_COMMENT = "\n\n", "\n# "

_IN_A_NOTEBOOK = """Replace each `raise NotImplementedError` and each `None` with your answer, and keep the names. \
Running a cell checks its answer on the public cases. Marking uses other cases of the same kinds. \
Give written answers in the marked cells, typed or as a pasted photo, or put a PDF into this folder."""
_IN_A_MODULE = """Replace each `raise NotImplementedError` and each `None` with your answer, and keep the names. \
Run `grade` in this folder to check them on the public cases. Marking uses other cases of the same kinds. \
Give written answers in the marked comments, or put a PDF into this folder."""
_AT_THE_END = """## Check your work

Save this file. Then, in a terminal in this folder, run `grade` to check everything, and `grade pack` to make the \
zip that you hand in."""


def notebook(sheet: Sheet) -> str:
    cells = [
        markdown(f"# {sheet.title}\n\nName: \n\nEmail: {_partners(sheet, _NEXT_PARAGRAPH)}"),
        markdown(_introduction(sheet, _IN_A_NOTEBOOK)),
        code(f"{_imports(sheet)}\n\nfrom grader import check".strip()),
    ]
    for text, part in _sections(sheet):
        cells.append(markdown(text))
        match part:
            case Exercise():
                cells.append(code(f'{_stub(part)}\n\n\ncheck("{part.name}")'))
            case Written():
                cells.append(markdown(f"**{answer_heading(part.name)}**\n\n*{PLACEHOLDER}*"))
            case Given():
                cells.append(code(part.code))
    cells.append(markdown(_AT_THE_END))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return f"{JSONWriter().writes(new_notebook(cells=cells, metadata={'kernelspec': kernel}))}\n"


def _partners(sheet: Sheet, before: str) -> str:
    """A line for each, on which the name and the address go."""
    return "".join(f"{before}Partner (name and email, if any):" for _ in range(sheet.max_group_size - 1))


def module(sheet: Sheet) -> str:
    blocks = [
        f"# {sheet.title}\n#\n# Name:\n# Email:{_partners(sheet, _NEXT_COMMENT)}",
        _comment(_introduction(sheet, _IN_A_MODULE)),
        _imports(sheet),
    ]
    for text, part in _sections(sheet):
        match part:
            case Exercise():
                blocks.append(f"{_comment(text)}\n{_stub(part)}")
            case Written():
                blocks.append(f"{_comment(text)}\n\n# {answer_heading(part.name)}\n# {PLACEHOLDER}")
            case Given():
                blocks.append(f"{_comment(text)}\n{part.code}")
            case None:
                blocks.append(_comment(text))
    return "\n\n\n".join([*filter(None, blocks), _comment(_AT_THE_END)]) + "\n"


def readme(sheet: Sheet, wheel: str) -> str:
    others = [name for name in sheet.packages if name not in ("numpy", "scipy", "matplotlib")]
    providers = packages_distributions() if others else {}
    more = "".join(f"{providers.get(name, [name])[0]} " for name in others)
    return f"""# {sheet.title}

Work in **one** of `{sheet.name}.ipynb` and `{sheet.name}.py`. They hold the same sheet.

## Set up

You need Python 3.11 or newer. In a terminal in this folder, unpacked from the zip that you were given:

```sh
python3 -m venv .venv
source .venv/bin/activate
pip install {wheel} {more}notebook
jupyter notebook {sheet.name}.ipynb
```

On Windows, the first two lines are `py -m venv .venv` and `.venv\\Scripts\\activate`. Jupyter keeps that terminal, so
for `grade` open a second one here and repeat the second line.

In Colab, open the notebook, upload the zip under *Files*, and run this first:

```
!unzip -oq {sheet.name}.zip
%cd {sheet.name}
%pip install -q {more}{wheel}
```

## Check and hand in

| Command | Does |
|---|---|
| `check("name")` in the notebook | Checks one exercise as you last ran it. |
| `grade` | Checks your saved work, and explains the first failure. |
| `grade check --only name` | Explains that exercise. |
| `grade check --html report.html` | Writes a page that explains them all. |
| `grade pack` | Checks, then writes the zip to email, with any PDFs and photos in this folder. |

Fill in your name and email at the top. From Colab, download the notebook and email that.

- The checks use public cases. Marking uses other cases of the same kinds, so a general answer that passes here passes
  there. Where the value would give the answer away, as for short answers, only its form is checked.
- Answers may rely on {", ".join(sheet.packages)} and the standard library.
- When your work is marked there is no network, and no file outside this folder. Each exercise has
  {sheet.limits.seconds:g} seconds unless its statement says otherwise. Experiments at the top level do no harm.
- Leave `checks/` as it is.
"""


def _introduction(sheet: Sheet, instructions: str) -> str:
    return "\n\n".join(filter(None, [sheet.introduction, f"There are {count(sheet.points, 'point')}. {instructions}"]))


def _sections(sheet: Sheet) -> Iterator[tuple[str, Part | None]]:
    """The text above each question and each part."""
    for number, question in enumerate(sheet.questions, 1):
        yield f"## {number}. {question.title}\n\n{question.statement}".strip(), None
        for place, part in enumerate(question.parts, 1):
            yield f"### {number}.{place} {_heading(part)}\n\n{part.statement}{_options(part)}", part


def _heading(part: Part) -> str:
    if isinstance(part, Given):
        return "Ready to run"
    if isinstance(part, Written):
        return f"Written ({count(part.points, 'bonus point' if part.bonus else 'point')})"
    return f"`{part.name}` ({count(part.points, 'point')})"


def _options(part: Part) -> str:
    if isinstance(part, Exercise) and part.options:
        return "\n\nChoose one of " + ", ".join(f'`"{option}"`' for option in part.options) + "."
    return ""


def _stub(exercise: Exercise) -> str:
    if exercise.parameters is None:
        return f"{exercise.name} = None"
    stubs = "\n\n".join(f"def {signature}:\n    raise NotImplementedError" for signature in exercise.signatures)
    is_function = stubs.startswith(f"def {exercise.name}(")
    return stubs if is_function else f"class {exercise.name}:\n{textwrap.indent(stubs or 'pass', '    ')}"


def _imports(sheet: Sheet) -> str:
    return "\n".join(line for package, line in _USUAL_IMPORTS.items() if package in sheet.packages)


def _comment(text: str) -> str:
    wrapped = [textwrap.fill(line, _WIDTH) if len(line) > 1.2 * _WIDTH else line for line in text.split("\n")]
    return "\n".join(f"# {line}".rstrip() for line in "\n".join(wrapped).split("\n"))
