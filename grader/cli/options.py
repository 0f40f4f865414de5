"""The arguments that several of the TA's commands share."""

from pathlib import Path

import click

# Whether a path can be used is said later, with the remedy.
PATH = click.Path(path_type=Path, readable=False)

inbox = click.argument("inbox", type=PATH)
sheet = click.option("--sheet", metavar="NAME", help="Which sheet, if the inbox's name does not say.")
out = click.option("--out", type=PATH, help="The folder of reports. Default: reports/<inbox name>.")
roster = click.option("--roster", type=PATH, help="The class list, as CSV or xlsx. Default: roster.* by the inbox.")
course = click.option("--course", type=PATH, help="The folder that holds reference/. Found by itself if omitted.")
provisional = click.option("--provisional", is_flag=True, help="Go ahead although totals are provisional.")


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
