"""The submitted notebooks and modules as HTML for the end of a report, cut to a size that can be mailed."""

import time
from dataclasses import dataclass, field

from markupsafe import Markup
from nbconvert.filters.ansi import strip_ansi

from grader.notebook.program import Cell, Program, joined, output_text
from grader.reports.code import highlighted
from grader.reports.prose import markdown, verbatim
from grader.text import clip, printable

_TEXT_BUDGET = 300_000
_OUTPUT_BUDGET = 120_000
_ATTACHMENT_BUDGET = 2_000_000
_OUTPUT_LENGTH = 1_500
_FORMATTING_SECONDS = 3
_CELL_COST = 100


@dataclass(frozen=True)
class ListedCell:
    """One cell. `source` is its name, such as "cell 3"; `texts` and `images` are its stored outputs."""

    source: str
    html: Markup
    is_prose: bool = False
    texts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    """`is_cut` says that cells or outputs were left out to save space."""

    cells: list[ListedCell]
    is_cut: bool


def list_programs(programs: list[Program]) -> Listing:
    """Lists the cells of the programs, of which the first is the main one."""
    left = {"text": _TEXT_BUDGET, "output": _OUTPUT_BUDGET, "attachment": _ATTACHMENT_BUDGET}
    is_cut = False
    deadline = time.thread_time() + _FORMATTING_SECONDS

    def fits(kind: str, size: int) -> bool:
        nonlocal is_cut
        if size > left[kind]:
            is_cut = True
            return False
        left[kind] -= size
        return True

    cells = []
    for source, cell in (item for program in programs for item in program.named_cells(program is programs[0]).items()):
        text = printable(clip(cell.source.rstrip(), _TEXT_BUDGET // 2))
        if not text or not fits("text", len(text) + _CELL_COST):
            continue
        if time.thread_time() > deadline or cell.kind == "raw":
            cells.append(ListedCell(source, verbatim(text)))
        elif cell.kind == "code":
            texts, images = _outputs(cell)
            texts = [text for text in texts if fits("output", len(text) + _CELL_COST)]
            images = [image for image in images if fits("output", len(image))]
            cells.append(ListedCell(source, highlighted(text), False, texts, images))
        else:
            shown = {
                name: data
                for name, data in cell.attachments.items()
                if fits("attachment", len(str(data)) * text.count(f"attachment:{name}"))
            }
            cells.append(ListedCell(source, markdown(text, shown), is_prose=True))
    return Listing(cells, is_cut)


def _outputs(cell: Cell) -> tuple[list[str], list[str]]:
    """Stored text and pictures. Stored HTML and scripts are never shown."""
    texts, images = [], []
    for output in cell.outputs:
        match output:
            case {"data": {"image/png": picture}}:
                images.append(f"data:image/png;base64,{joined(picture)}")
            case {"data": {"image/jpeg": picture}}:
                images.append(f"data:image/jpeg;base64,{joined(picture)}")
            case _:
                texts.append(output_text(output))
    return [printable(strip_ansi(clip(text.rstrip(), _OUTPUT_LENGTH))) for text in texts if text.strip()], images
