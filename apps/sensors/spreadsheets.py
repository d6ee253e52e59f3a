"""Users' text in a CSV file, where a spreadsheet would run what looks like a formula."""

import re

_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def from_text(cell: str) -> str:
    """The inverse, for a file that comes back."""
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA, cell[1:]) else cell
