"""Where unfinished work waits until it is published."""

from dataclasses import dataclass

from ..io.locations import Location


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

    def staged_sizes(self) -> dict[str, int]:
        entries = (self.folder / "files").entries()
        return {info.base_name.replace("__", "/"): info.size for info in entries if info.is_file}
