"""The package's one error, and outside text made fit to show."""


def printable(text: object) -> str:
    """Escapes control characters, which a census may hold in any name."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


class CensusError(ValueError):
    """A file that is no sound census, or a request that the censuses cannot answer. Always one line."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))
