"""Change a published result in one step: its late labels, its verdict, its page and `_PASSED`.

The new files are staged first. The journal then commits them, and whoever next claims the folder
finishes an amendment that has one. So after a kill the result is as before or as after.
"""

from pydantic import BaseModel

from ..io.locations import Location
from .lock import Lock
from .workspace import Workspace

PASSED = "_PASSED"


class _Journal(BaseModel):
    passed: bool


class Amendment:
    """`begin`, stage the files, `commit`. Each is safe to repeat after a fault."""

    def __init__(self, out: Location, work: Location, lock: Lock) -> None:
        self._out, self._lock = out, lock
        self._journal, self._workspace = work / "amendment.json", Workspace(work / "amendment")

    def begin(self) -> Workspace:
        self.finish()
        return self._workspace

    def commit(self, passed: bool) -> None:
        self._lock.check()
        if self._workspace.staged_sizes():
            self._journal.write_json(_Journal(passed=passed).model_dump())
            self.finish()
        else:
            self._mark(passed)

    def finish(self) -> None:
        """Carry out a committed amendment, and drop one that was not."""
        if self._journal.exists():
            passed = _Journal.model_validate_json(self._journal.read_bytes()).passed
            if not passed:
                self._mark(passed)
            # The copies of replaced labels go before the files that replace them.
            for name in sorted(self._workspace.staged_sizes(), reverse=True):
                self._lock.check()
                self._workspace.staged(name).move_to(self._out / name)
            self._mark(passed)
            self._journal.delete()
        self._workspace.folder.delete_folder()

    def _mark(self, passed: bool) -> None:
        if not passed:
            (self._out / PASSED).delete()
        elif not (self._out / PASSED).exists():
            (self._out / PASSED).write_bytes(b"")
