"""Find the files that a path, a folder, a glob or a cloud's address stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from glob import has_magic
from urllib.parse import unquote

from pyarrow import fs
from pydantic import JsonValue, TypeAdapter

from ..errors import InputError
from .access import OWNER_ONLY
from .delta_log import DeltaSnapshot, Partitions, latest_files
from .locations import Address, Location
from .transaction_logs import DELTA_LOG, LOG_NAMES, refuse_log, refuse_logs_above

FILE_LIST_SUFFIX = ".files.json"  # some of an input's files, as retraining lists them

_SIDE_FILE = re.compile(
    r"~\$.*|thumbs\.db|desktop\.ini|success|.*_\$folder\$|(readme|license)(\.txt|\.rst)?"
    r"|.*\.(crc|md5|sha1|sha256|md)|(.*[._-])?(manifest|metadata|schema)(\.json)?",
    re.IGNORECASE,
)
_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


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

    def to_json(self) -> dict[str, JsonValue]:
        """As a manifest holds it. A run's id comes from this too."""
        return _STORED.dump_python(self, mode="json", exclude=None if self.delta else {"delta"})

    @staticmethod
    def from_json(stored: object) -> "SourceFile":
        return _STORED.validate_python(stored)

    def check_unchanged(self) -> None:
        location = self.location
        info = location.info()
        now = (info.size, location.store.stamp(info)) if info.is_file else None
        if now != (self.size, self.stamp):
            raise InputError(
                f"{self.path} {'has changed' if info.is_file else 'is gone'} since the run began. "
                "Run again once the input is complete."
            )


_STORED = TypeAdapter(SourceFile)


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
                return _delta_files(root)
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
            root.store.stamp(info),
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
            files = [data] if data.is_remote else [file.location for file in find_files(data)]
        except (InputError, OSError):  # the job says what is wrong when it comes to read them
            return replace(out, readers=OWNER_ONLY)
        out = out.no_more_readable_than(files)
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


def _delta_files(root: Location) -> list[SourceFile]:
    snapshot, partitions = latest_files(root)
    listed = {info.path: info for info in root.entries(recursive=True)}
    files = []
    for location, own in sorted(partitions.items()):
        info = listed.get(location.path) or location.info()
        if not info.is_file:
            raise InputError(
                f"{location} is gone, though version {snapshot.version} of the Delta table needs "
                "it. Restore the file, or repair the table."
            )
        stamp, outer = location.store.stamp(info), _partitions(root.path)
        files.append(SourceFile(str(location), info.size, stamp, own, outer, snapshot))
    return files


def _listed_files(listing: Location) -> list[SourceFile]:
    try:
        if files := [SourceFile.from_json(stored) for stored in listing.read_json()]:
            return files
    except (ValueError, TypeError):
        pass
    raise InputError(f"{listing} is no list of files, despite its name. Rename it if it is data.")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _files_under(folder: Location) -> Iterator[fs.FileInfo]:
    refuse_once = cache(refuse_log)
    for info in folder.entries(recursive=True):
        names = info.path[len(folder.path) :].strip("/").split("/")
        for depth, name in enumerate(names):  # a cloud may list files, and not their folders
            if name in LOG_NAMES and not any(map(_is_hidden, names[:depth])):
                refuse_once(folder / "/".join(names[: depth + 1]))
        if info.is_file and not any(map(_is_hidden, names)) and not _SIDE_FILE.fullmatch(names[-1]):
            yield info


def _expand(pattern: Location) -> tuple[Location, list[fs.FileInfo]]:
    """The folder above the first wildcard, and the files that the pattern matches."""
    if not has_magic(pattern.path):
        raise InputError(f"{pattern} does not exist. Give a file, a folder or a glob.")
    root = pattern.parent
    while has_magic(root.path) and root != root.parent and not root.is_folder():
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
