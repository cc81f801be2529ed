"""The result folder: unfinished work, and its publication in a way that survives any crash.

    _cautious_work/claims/          the lock
    _cautious_work/run.json         which run is under way
    _cautious_work/<run_id>/        its notes, and its files until they are published
    _cautious_work/publish.json     what a publication under way deletes and moves
    _cautious_work/amendment*       a change to the published result; see `amendments`

The manifest lists every file of a result. Besides these, only the record of its gates is ever
deleted or replaced. Its late labels are set aside.
"""

from __future__ import annotations

import errno
import hashlib
import json
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel

from ..errors import CautiousWarning, InputError
from ..io.locations import Location
from .amendments import PASSED, Amendment
from .formats import FORMAT, damaged, package_version, read_document
from .labelled import describe_moves, plan_moves
from .lock import Lock
from .workspace import Workspace

MANIFEST = "_manifest.json"
SUCCESS = "_SUCCESS"
WORK = "_cautious_work"
# A rerun or `cautious report` rewrites these two after publication.
REPORT, GATES_FILE = "report.html", "gates.parquet"
_MANIFEST_REMEDY = "Move the folder away or give another --out, and run the job again."

# A manifest has `format`, `cautious`, `run_id` and `files`. Its job gives and reads the rest.
Document = dict[str, Any]


class _Run(BaseModel):
    """`run.json`."""

    run_id: str
    cautious: str
    remember: dict[str, str]


class _Journal(BaseModel):
    """`publish.json`. `set_aside` gives each file that is kept its new name."""

    format: int = FORMAT
    delete: list[str]
    set_aside: dict[str, str] = {}
    manifest: Document


def make_run_id(*parts: Any) -> str:
    """A hash of all that shapes a result."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def read_manifest(out: Location) -> Document:
    """The manifest of a whole result."""
    if not (out / SUCCESS).exists():
        raise InputError(
            f"{out} holds no finished result: it has no {SUCCESS}. Check the path, or run the "
            "job again."
        )
    manifest = _read_any_manifest(out)
    sizes = _file_sizes(out, manifest["files"])
    for name, size in manifest["files"].items():
        if name not in (REPORT, GATES_FILE) and sizes.get(name) != size:
            cause = "its size has changed" if name in sizes else "it is missing"
            raise damaged(out / name, cause, "Run the job again with --overwrite.")
    return manifest


class ResultFolder:
    """Changes to a result folder, in this order: `claim`, `finished`, `begin`, `publish`.

    Use it in a `with` block, which gives up the claim. Each method is safe to repeat after a fault.
    """

    def __init__(self, out: Location, overwrite: bool = False) -> None:
        self.out, self._overwrite = out, overwrite
        self._work = out / WORK
        self._journal, self._run = self._work / "publish.json", self._work / "run.json"
        self._lock = Lock(self._work / "claims", out)
        self.amendment = Amendment(out, self._work, self._lock)
        self._claimed = False
        self._new_folders: list[Location] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        with suppress(OSError):
            self._remove_empty_folders()

    @property
    def probe(self) -> Location:
        """A file that only those who share this folder can see."""
        return self._lock.claim

    def claim(self) -> dict[str, str]:
        """Lock the folder and finish any interrupted publication or amendment.

        Returns what the last run gave `begin` to remember, if that run did not reach its end.
        """
        if not self._claimed:
            if self.out.is_file():
                raise InputError(f"{self.out} is a file. Give a folder for the result.")
            folder = self.out
            while not folder.is_remote and not folder.exists():
                self._new_folders.append(folder)
                folder = folder.parent
            self._lock.acquire()
            self._claimed = True
        self.amendment.finish()
        run = self._read_run()
        if self._journal.exists():
            self._replay()
        return run.remember if run else {}

    def finished(self, run_id: str) -> Document | None:
        """The manifest, if this very run is done. Refuses another result without `overwrite`."""
        if not (self.out / MANIFEST).exists():
            return None
        if _read_any_manifest(self.out)["run_id"] == run_id:
            try:
                manifest = read_manifest(self.out)
            except InputError:
                if self._overwrite or not (self.out / SUCCESS).exists():
                    return None
                raise
            if (run := self._read_run()) is None or run.run_id == run_id:
                self.discard()  # what a crash while tidying up, or a late worker, left behind
            return manifest
        if not self._overwrite:
            raise InputError(
                f"{self.out} holds a result from other input, another model or other options. "
                "Give --overwrite to replace it, or another --out."
            )
        return None

    def begin(
        self, run_id: str, names: Iterable[str], remember: dict[str, str] | None = None
    ) -> Workspace:
        """Start a run or resume it. `names` are its files and, ending in "/", its table folders."""
        self._refuse_foreign_files([*names, SUCCESS])
        run = _Run(run_id=run_id, cautious=package_version(), remember=remember or {})
        before = self._read_run()
        if before is None or (before.run_id, before.cautious) != (run.run_id, run.cautious):
            self.discard()
        self._lock.check()
        self._run.write_json(run.model_dump())
        return Workspace(self._work / run_id)

    def publish(self, run_id: str, names: Iterable[str], details: Document) -> Document:
        """Replace the old result by the staged files `names`, and return the manifest."""
        if not self._journal.exists():
            sizes = Workspace(self._work / run_id).staged_sizes()
            if not sizes:  # a repeat, after a fault while tidying up
                self.discard()
                return read_manifest(self.out)
            names = sorted(names)
            if missing := [name for name in names if name not in sizes]:
                raise FileNotFoundError(f"{missing[0]} is gone from {self._work}. Run again.")
            files = {name: sizes[name] for name in names}
            self._refuse_foreign_files(files)
            header = {"format": FORMAT, "cautious": package_version(), "run_id": run_id}
            old = _read_any_manifest(self.out) if (self.out / MANIFEST).exists() else None
            journal = _Journal(
                delete=sorted(self._our_files() - set(files)),
                set_aside=plan_moves(self.out, old["run_id"]) if old else {},
                manifest={**header, **details, "files": files},
            )
            self._lock.check()
            self._journal.write_json(journal.model_dump())
        return self._replay()

    def discard(self) -> None:
        """Delete all unfinished work."""
        self._lock.check()
        self._run.delete()
        for info in self._work.entries():
            entry = self._work.at(info.path)
            if info.is_file:
                entry.delete()
            elif entry.name != "claims":
                _delete_work(entry)
        for name in (MANIFEST, SUCCESS):
            (self.out / name).delete_partials()

    def _replay(self) -> Document:
        """Carry out the journal, from wherever an earlier attempt stopped."""
        document = read_document(self._journal, ("delete", "manifest"), _MANIFEST_REMEDY)
        journal = _Journal.model_validate(document)
        manifest, set_aside = journal.manifest, journal.set_aside
        files = manifest["files"]
        leaving = [*journal.delete, *set_aside]
        _check_names(self._journal, [*leaving, *set_aside.values(), *files, manifest["run_id"]])
        work = Workspace(self._work / manifest["run_id"])
        self._lock.check()
        if PASSED in journal.delete:
            (self.out / PASSED).delete()
        (self.out / SUCCESS).delete()
        for name, target in set_aside.items():
            if (self.out / name).exists():
                (self.out / name).move_to(self.out / target)
        self._for_each(journal.delete, lambda name: (self.out / name).delete())
        to_move = sorted(files.keys() & work.staged_sizes().keys())
        self._for_each(to_move, lambda name: work.staged(name).move_to(self.out / name))
        sizes = _file_sizes(self.out, files)
        if wrong := [name for name in files if sizes.get(name) != files[name]]:
            raise damaged(self.out / wrong[0], "it changed during publication", _MANIFEST_REMEDY)
        for name in sorted(
            _folders([*leaving, *_folders(leaving)]) - _folders(files), reverse=True
        ):
            (self.out / name).delete_if_empty()
        self._lock.check()
        (self.out / MANIFEST).write_json(manifest)
        (self.out / SUCCESS).write_bytes(b"")
        self._journal.delete()
        self.discard()
        if set_aside:
            warnings.warn(describe_moves(self.out, set_aside), CautiousWarning, stacklevel=2)
        return manifest

    def _for_each(self, names: list[str], change: Callable[[str], None]) -> None:
        def guarded(name: str) -> None:
            self._lock.check()
            change(name)

        pool = ThreadPoolExecutor(self.out.store.threads)
        try:
            list(pool.map(guarded, names))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read_run(self) -> _Run | None:
        with suppress(FileNotFoundError, ValueError):
            return _Run.model_validate_json(self._run.read_bytes())
        return None

    def _our_files(self) -> set[str]:
        if not (self.out / MANIFEST).exists():
            return set()
        return {*_read_any_manifest(self.out)["files"], GATES_FILE, PASSED}

    def _refuse_foreign_files(self, names: Iterable[str]) -> None:
        """Refuse to replace somebody's file, or to let one pass as part of our tables."""
        names, ours = set(names), self._our_files()
        if ours:
            ours.add(SUCCESS)
        for name in _file_sizes(self.out, names).keys() - ours:
            in_a_table = "/" in name and name.endswith(".parquet")
            if name in names or in_a_table:
                raise InputError(
                    f"{self.out / name} is in the way, and cautious did not write it. "
                    "Move it, or give another --out."
                )

    def _remove_empty_folders(self) -> None:
        for folder in (self._work / "claims", self._work, *self._new_folders):
            folder.delete_if_empty()


def _read_any_manifest(out: Location) -> Document:
    manifest = read_document(out / MANIFEST, ("run_id", "files"), _MANIFEST_REMEDY)
    if not isinstance(manifest["files"], dict):
        raise damaged(out / MANIFEST, "it has no list of files", _MANIFEST_REMEDY)
    _check_names(out / MANIFEST, manifest["files"])
    return manifest


def _check_names(document: Location, names: Iterable[str]) -> None:
    """These names are used to delete files, so none may lead out of the folder."""
    for name in names:
        if "\\" in name or {"", ".", ".."} & set(name.split("/")):
            raise damaged(document, f"it names {name!r}, outside its folder", _MANIFEST_REMEDY)


def _folders(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names} - {""}


def _file_sizes(out: Location, names: Iterable[str]) -> dict[str, int]:
    """The sizes of all files at the top of `out`, and in the folders that `names` mention."""
    return {
        prefix + info.base_name: info.size
        for prefix in ["", *(f"{folder}/" for folder in _folders(names))]
        for info in (out / prefix if prefix else out).entries()
        if info.is_file
    }


def _delete_work(folder: Location) -> None:
    try:
        folder.delete_folder()
    except OSError as error:
        # A worker may still be finishing a piece that nobody waits for. The next run removes it.
        if error.errno != errno.ENOTEMPTY:
            raise
