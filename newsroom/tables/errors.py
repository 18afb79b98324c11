"""What can go wrong with a table, in words for the person who made it."""


class TableError(ValueError):
    """The file cannot be read. The message names the cause and can be shown as it is."""


class RowError(TableError):
    """One row is at fault, so a caller may skip it and go on."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.place = place
        self.reason = reason


class Ambiguous(Exception):
    """A value has two readings. Only the rest of its column, or an option, can settle it."""


def quoted(value: str) -> str:
    return repr(value if len(value) <= 60 else value[:57] + "...")
