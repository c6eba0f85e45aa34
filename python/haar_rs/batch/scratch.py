"""Lists of file names that spill to disk, so that memory stays flat however many there are."""

import os
import sqlite3
import weakref
from collections.abc import Iterable, Iterator


def absolute_name(name: str) -> bytes:
    """One spelling of a path, as bytes, since a file's name need not be valid text."""
    # abspath would take "link/../a.jpg" for "a.jpg", which is another file.
    folder, base = os.path.split(os.fsencode(name))
    if os.pardir in name:
        folder = os.path.realpath(folder)
    return os.path.abspath(os.path.join(folder, base))  # noqa: PTH100, PTH118


class NameList:
    """Paths in the order of their adding, each once however it is spelt."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        # With no file name, SQLite keeps a small cache and puts the rest in a temporary file.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute("PRAGMA cache_size = -256")
        self._database.execute("CREATE TABLE names (name BLOB, absolute BLOB UNIQUE)")
        rows = ((os.fsencode(name), absolute_name(name)) for name in names)
        self._database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", rows)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM names").fetchone()[0])

    def __contains__(self, name: str) -> bool:
        query = "SELECT 1 FROM names WHERE absolute = ?"
        return self._database.execute(query, [absolute_name(name)]).fetchone() is not None

    def __iter__(self) -> Iterator[str]:
        return self._ordered_by("rowid")

    def sorted(self) -> Iterator[str]:
        return self._ordered_by("name")

    def _ordered_by(self, column: str) -> Iterator[str]:
        for (name,) in self._database.execute(f"SELECT name FROM names ORDER BY {column}"):
            yield os.fsdecode(name)
