"""What a reader has to ask about a file, or passes over in it."""

from collections.abc import Iterable

from ml.errors import InputError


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
