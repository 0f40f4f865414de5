"""A table of grades as an Excel workbook."""

import io

from openpyxl import Workbook
from openpyxl.styles import Font


def workbook(rows: list[list[object]]) -> bytes:
    file = Workbook()
    page = file.worksheets[0]
    page.title = "Grades"
    for row in rows:
        page.append(row)
    for column in page.iter_cols():
        column[0].font = Font(bold=True)
        page.column_dimensions[column[0].column_letter].width = min(max(len(str(c.value)) for c in column) + 3, 40)  # type: ignore[union-attr]
        for cell in column:
            if isinstance(cell.value, str):
                # Otherwise a name that begins with "=" would be a formula.
                cell.data_type = "s"
    page.freeze_panes = "C2"
    page.auto_filter.ref = page.dimensions
    content = io.BytesIO()
    file.save(content)
    return content.getvalue()
