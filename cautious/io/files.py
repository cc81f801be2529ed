"""Find the files that a path, a folder, a glob or an S3 address stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Self
from urllib.parse import unquote

from pyarrow import fs

from ..errors import InputError
from .access import OWNER_ONLY
from .locations import Address, Location
from .transaction_logs import DELTA_LOG, LOG_NAMES, refuse_log, refuse_logs_above

Partitions = tuple[tuple[str, str | None], ...]

FILE_LIST_SUFFIX = ".files.json"  # some of an input's files, as retraining lists them

_WILDCARD = re.compile(r"[*?\[]")
_SIDE_FILE = re.compile(
    r"~\$.*|thumbs\.db|desktop\.ini|success|.*_\$folder\$|(readme|license)(\.txt|\.rst)?"
    r"|.*\.(crc|md5|sha1|sha256|md)|(.*[._-])?(manifest|metadata|schema)(\.json)?",
    re.IGNORECASE,
)
_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


@dataclass(frozen=True)
class DeltaSnapshot:
    """One version of a Delta table. `id` tells the table from an earlier one at its address."""

    table: str
    id: str
    version: int


@dataclass(frozen=True)
class SourceFile:
    """One input file as it was when it was found. `stamp` is the time of its last change.

    `partitions` are the `name=value` folders under the path that the user gave, and `outer` are
    those in that path itself.
    """

    path: str
    size: int
    stamp: int
    partitions: Partitions = ()
    outer: Partitions = ()
    delta: DeltaSnapshot | None = None

    @property
    def location(self) -> Location:
        return Location.parse(self.path)

    def to_json(self) -> dict[str, Any]:
        """As a manifest holds it. A run's id comes from this too."""
        stored = {"path": self.path, "size": self.size, "stamp": self.stamp}
        stored |= {key: list(map(list, getattr(self, key))) for key in ("partitions", "outer")}
        return stored | ({"delta": asdict(self.delta)} if self.delta else {})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        partitions, outer = (tuple(map(tuple, stored[key])) for key in ("partitions", "outer"))
        delta = DeltaSnapshot(**stored["delta"]) if stored.get("delta") else None
        return cls(stored["path"], stored["size"], stored["stamp"], partitions, outer, delta)

    def check_unchanged(self) -> None:
        location = self.location
        info = location.info()
        now = (info.size, modification_stamp(location, info)) if info.is_file else None
        if now != (self.size, self.stamp):
            raise InputError(
                f"{self.path} {'has changed' if info.is_file else 'is gone'} since the run began. "
                "Run again once the input is complete."
            )


def find_files(data: Address) -> list[SourceFile]:
    """The data files in the order of their paths, without side files such as `_SUCCESS`."""
    root = Location.parse(data)
    try:
        info = root.info()
        if info.is_file and root.name.endswith(FILE_LIST_SUFFIX):
            return _listed_files(root)
        if info.is_file:
            refuse_logs_above(root)
            root, found = root.parent, [info]
        elif info.type == fs.FileType.Directory:
            if (root / DELTA_LOG).is_folder():
                from .delta import find_delta_files

                outer = _partitions(root.path)
                return [replace(file, outer=outer) for file in find_delta_files(root)]
            refuse_logs_above(root)
            found = list(_files_under(root))
            if not found:
                raise InputError(
                    f"The folder {root} holds no data file. Put files such as Parquet in it, "
                    "under names that start with neither '_' nor '.'."
                )
        else:
            root, found = _expand(root)
    except PermissionError as error:
        raise InputError(f"{root} cannot be listed: {error}. Check its permissions.") from None
    outer = _partitions(root.path)
    return [
        SourceFile(
            str(root.at(path)),
            info.size,
            modification_stamp(root, info),
            _partitions(root.at(path).parent.path[len(root.path) :]),
            outer,
        )
        for path, info in sorted({info.path: info for info in found}.items())
    ]


def output_location(address: Address, *inputs: Address | None) -> Location:
    """`address`, as a place where nothing new is more readable than the files of `inputs`."""
    out = Location.parse(address)
    for data in map(Location.parse, filter(None, inputs)):
        try:
            files = [] if data.on_s3 else find_files(data)
        except (InputError, OSError):  # the job says what is wrong when it comes to read them
            return replace(out, readers=OWNER_ONLY)
        out = out.no_more_readable_than(file.location for file in files)
    return out


def describe_change(before: Sequence[SourceFile], after: Sequence[SourceFile]) -> str | None:
    """The first difference between two listings, in words, or None."""
    old, new = ({file.path: (file.size, file.stamp) for file in files} for files in (before, after))
    for path in sorted(old.keys() | new.keys()):
        if path not in new:
            return f"{path} is gone"
        if old.get(path) != new[path]:
            return f"{path} has changed" if path in old else f"{path} is new"
    return None


def refuse_result_in_input(
    data: Location, files: Sequence[SourceFile], out: Location, names: Sequence[str]
) -> None:
    """A later run would read the result as input. `names` are the result's files and folders."""
    hidden = any(map(_is_hidden, out.path[len(data.path) :].split("/")))
    ours = [out / name for name in names]
    if (data.contains(out) and not hidden) or any(
        place.contains(file.location) for file in files for place in ours
    ):
        raise InputError(
            f"The result {out} would be part of the input {data}. Give an --out outside it."
        )


def modification_stamp(location: Location, info: fs.FileInfo) -> int:
    # S3 gives milliseconds in a listing, but only seconds for a single object.
    return info.mtime_ns // 10**9 if location.on_s3 else info.mtime_ns


def _listed_files(listing: Location) -> list[SourceFile]:
    try:
        if files := [SourceFile.from_json(stored) for stored in listing.read_json()]:
            return files
    except (ValueError, TypeError, KeyError):
        pass
    raise InputError(f"{listing} is no list of files, despite its name. Rename it if it is data.")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _files_under(folder: Location) -> Iterator[fs.FileInfo]:
    for info in folder.entries(recursive=True):
        names = info.path[len(folder.path) :].strip("/").split("/")
        if names[-1] in LOG_NAMES and not any(map(_is_hidden, names[:-1])):
            refuse_log(folder.at(info.path))
        if info.is_file and not any(map(_is_hidden, names)) and not _SIDE_FILE.fullmatch(names[-1]):
            yield info


def _expand(pattern: Location) -> tuple[Location, list[fs.FileInfo]]:
    """The folder above the first wildcard, and the files that the pattern matches."""
    if not _WILDCARD.search(pattern.path):
        raise InputError(f"{pattern} does not exist. Give a file, a folder or a glob.")
    root = pattern.parent
    while _WILDCARD.search(root.path) and root != root.parent and not root.is_folder():
        root = root.parent
    refuse_logs_above(root)
    steps = pattern.path[len(root.path) :].strip("/").split("/")
    found = list(_matches(root, steps)) if root.is_folder() else []
    if not found:
        raise InputError(f"No file matches {pattern}. Check the folder and the pattern.")
    return root, found


def _matches(folder: Location, steps: list[str]) -> Iterator[fs.FileInfo]:
    if steps in ([], ["**"]):
        yield from _files_under(folder)
        return
    step, rest = steps[0], steps[1:]
    if step == "**":
        yield from _matches(folder, rest)
    for info in folder.entries():
        name = info.base_name
        if name in LOG_NAMES:
            refuse_log(folder.at(info.path))
        if name != step and (not fnmatchcase(name, step) or _is_hidden(name) > _is_hidden(step)):
            continue
        if info.type == fs.FileType.Directory:
            yield from _matches(folder.at(info.path), steps if step == "**" else rest)
        elif info.is_file and not rest and not _SIDE_FILE.fullmatch(name):
            yield info


def _partitions(folders: str) -> Partitions:
    pairs = (folder.partition("=") for folder in folders.split("/"))
    values = {unquote(name): unquote(value) for name, sign, value in pairs if name and sign}
    return tuple((name, None if v in _NULL_PARTITIONS else v) for name, v in values.items())
