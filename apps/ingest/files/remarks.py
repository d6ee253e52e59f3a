"""What a reader has to say, or to ask, about a file."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ml.errors import InputError


def gettext_noop(text: str) -> str:
    """Marks a text for the catalogues, as Django's does. Commands print it as it is, and pages translate it."""
    return text


class Remark(NamedTuple):
    text: str
    values: dict[str, Any]

    def __str__(self) -> str:
        return self.text % self.values


class OpenQuestionError(InputError):
    """The file leaves something open that changes the result. `option` is the field of `Options` that settles it."""

    def __init__(self, message: str, option: str, choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, list(choices)


class NoFramesError(InputError):
    """Not a table of levels over time. Among several sheets or files, such a one is passed over."""


def which_one(problem: str, names: Iterable[str]) -> OpenQuestionError:
    choices = list(dict.fromkeys(names))[:200]
    listed = ", ".join(repr(name[:80]) for name in choices[:8]) + (" and more" if len(choices) > 8 else "")
    return OpenQuestionError(f"{problem}: {listed}. Choose one with --only NAME.", "only", choices)
