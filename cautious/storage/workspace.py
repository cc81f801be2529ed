"""Where unfinished work waits until it is published."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from ..io.locations import Location
from ..progress import Result


@dataclass(frozen=True)
class Workspace:
    """Where one run keeps its unfinished work. Workers get a copy."""

    folder: Location

    def staged(self, name: str) -> Location:
        """Where to write the file to be published as `name`, such as `predictions/a.parquet`.

        The folder is flat, so that no glob for `predictions/*` finds unfinished work.
        """
        return self.folder / "files" / name.replace("/", "__")

    def note(self, name: str) -> Location:
        """A place for something that a rerun needs, and the result does not."""
        return self.folder / "notes" / name

    def once(self, name: str, kind: Any, compute: Callable[[], Result]) -> Result:
        """What `compute` gave the first time, which a note keeps as JSON of the type `kind`."""
        note, adapter = self.note(name), TypeAdapter(kind)
        if not note.exists():
            note.write_bytes(adapter.dump_json(compute()))
        return adapter.validate_json(note.read_bytes())

    def staged_sizes(self) -> dict[str, int]:
        entries = (self.folder / "files").entries()
        return {info.base_name.replace("__", "/"): info.size for info in entries if info.is_file}
