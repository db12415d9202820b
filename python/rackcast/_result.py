"""What the functions return: a dict that a notebook shows as its report."""

import csv
import html
import io
from typing import Any


class Result(dict[str, Any]):
    """The fields that the command prints with `--format json`. `html` is its report."""

    html: str = ""

    def _repr_html_(self) -> str:
        # The frame keeps the report's styles and script apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def _cell(text: str) -> int | float | str | None:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text or None


def rows_of(table: str, class_names: list[str]) -> list[dict[str, Any]]:
    """A CSV table's rows with numbers as numbers. A class has its own name, whatever that holds."""
    # In CSV, a name that a spreadsheet would take for a formula has an apostrophe in front.
    names = {"'" + name: name for name in class_names} | {name: name for name in class_names}
    return [
        {key: names.get(text, text) if key == "class" else _cell(text) for key, text in row.items()}
        for row in csv.DictReader(io.StringIO(table, newline=""))
    ]
