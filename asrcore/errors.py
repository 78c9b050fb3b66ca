"""The error that a user is shown."""

from os import PathLike


class UserError(Exception):
    """A mistake in what the user gave us: where it is, what is wrong, and what to do about it."""

    def __init__(
        self, cause: str, remedy: str = "", path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, remedy, path, line)
        self.cause, self.remedy, self.path, self.line = cause, remedy, path, line

    def __str__(self) -> str:
        place = "" if self.path is None else f"{self.path}: " if self.line is None else f"{self.path}:{self.line}: "
        return f"{place}{self.cause}" + (f"\n{self.remedy}" if self.remedy else "")
