"""Writing users' text to a terminal, where a file's name must not act as a control code."""

import sys


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def complain(message: object) -> None:
    lines = map(printable, str(message).split("\n"))
    print("haar-rs:", "\n".join(lines), file=sys.stderr)
