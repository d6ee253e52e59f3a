"""What is said about input, in a form that a page can translate."""

from collections.abc import Callable
from typing import Any, NamedTuple


def gettext_noop(text: str) -> str:
    """Marks a text for the catalogues, as Django's does. Commands print it as it is, and pages translate it."""
    return text


class Remark(NamedTuple):
    text: str
    values: dict[str, Any]  # for its places; a remark among them is translated too

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, translate: Callable[[str], str]) -> str:
        values = {name: v.worded(translate) if isinstance(v, Remark) else v for name, v in self.values.items()}
        return translate(self.text) % values if values else translate(self.text)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and is fit to show to the sender."""

    def __init__(self, text: str, **values: Any) -> None:
        self.remark = Remark(text, values)
        super().__init__(str(self.remark))

    def place(self, text: str, **values: Any) -> None:
        """Say where it was, in a text with a place for the `problem`."""
        self.remark = Remark(text, values | {"problem": self.remark})
        self.args = (str(self.remark),)
