"""Where the jobs meet a database: `--query` on the way in, and `--publish` on the way out."""

import datetime
import hashlib
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps

from ..cluster.faults import ClusterSetupError
from ..errors import InputError
from ..io.files import output_location
from ..io.locations import Address, Location
from ..io.postgres import copy_query
from ..progress import say, step
from ..storage.database import Target, publish, take_back, targets_of
from ..storage.manifest import read_scoring_manifest
from ..storage.results import ResultFolder, make_run_id
from .options.base import Declared, Result
from .options.publishing import DEFAULT_TABLE, PublishOptions
from .options.score import ScoreOptions

_COPIES = "_input"


def check_query(query: str | None, *addresses: str | None) -> Location | None:
    """The one among the addresses that is a database, if any."""
    found = [place for a in addresses if a and (place := Location.parse(a)).is_database]
    if len(found) != bool(query):
        raise InputError(
            "--query and a database go together: give one postgresql:// address, as DATA or as "
            "--labels, and the SELECT that gives its rows."
        )
    return found[0] if found else None


@contextmanager
def query_copied(
    options: Declared, folder: Address, day: datetime.date | None = None
) -> Iterator[Declared]:
    """The options, with a passing copy of the query's rows in place of their database.

    The copy lies in `folder`, which the workers can reach too.
    """
    keywords = dict(options.keywords())
    data, query = keywords.get("data"), keywords["query"]
    addresses = [*(data if isinstance(data, list) else [data]), keywords.get("labels")]
    if (database := check_query(query, *addresses)) is None:
        yield options
        return
    root = output_location(folder, database)
    is_new, place = not root.exists(), root / f"_query-{uuid.uuid4().hex[:12]}"
    copy = place / f"{database.name.partition('?')[0] or 'query'}.parquet"

    def replaced(address: str | None) -> str | None:
        return str(copy) if address and Location.parse(address).is_database else address

    for name in {"data", "labels"} & keywords.keys():
        given = keywords[name]
        keywords[name] = list(map(replaced, given)) if isinstance(given, list) else replaced(given)
    try:
        step("query", copy_query, database, query, day, copy)
        yield options.parse(keywords | {"query": None})
    finally:
        place.delete_folder()
        if is_new:
            root.delete_if_empty()


def reading_query(
    folder: str,
) -> Callable[[Callable[[Declared], Result]], Callable[[Declared], Result]]:
    """Let a job take a database for a table. `folder` names the option for its output."""

    def decorate(run: Callable[[Declared], Result]) -> Callable[[Declared], Result]:
        @wraps(run)
        def with_copy(options: Declared) -> Result:
            with query_copied(options, getattr(options, folder)) as copied:
                return run(copied)

        return with_copy

    return decorate


@contextmanager
def night_input(options: ScoreOptions, folder: ResultFolder) -> Iterator[Location]:
    """Where the night's files are. A query's rows are copied once, and stay with the result.

    An unfinished run goes on with its copy. Only `--overwrite`, or a refusal, asks again.
    """
    data, query = options.location(options.data), options.files.query
    if not query:
        yield data
        return
    step("claim", folder.claim)
    try:
        yield step("query", _copy_for_night, data, query, options, folder.out)
    except InputError as error:
        if not isinstance(error, ClusterSetupError):
            _delete_unused_copies(folder.out)
        raise
    _delete_unused_copies(folder.out)


def _copy_for_night(data: Location, query: str, options: ScoreOptions, out: Location) -> Location:
    key = make_run_id(str(data), query, str(options.day))
    copies = [file for file in (out / _COPIES).files() if file.name.startswith(key)]
    if copies and not (options.overwrite and str(copies[-1]) in _scored_files(out)):
        return copies[-1]
    number = int(copies[-1].name.split(".")[1]) + 1 if copies else 1
    copy = out / _COPIES / f"{key}.{number:06d}.parquet"
    copy_query(data, query, options.day, copy)
    if copies and _digest(copy) == _digest(copies[-1]):  # the same rows are the same run
        copy.delete()
        return copies[-1]
    return copy


def _scored_files(out: Location) -> set[object]:
    with suppress(InputError):
        return {file["path"] for file in read_scoring_manifest(out).inputs}
    return set()


def _delete_unused_copies(out: Location) -> None:
    names = {str(path).rpartition("/")[2] for path in _scored_files(out)}
    for file in (out / _COPIES).files():
        if file.name not in names:
            file.delete()
    (out / _COPIES).delete_if_empty()


def _digest(file: Location) -> bytes:
    with file.open() as source:
        return hashlib.file_digest(source, "sha256").digest()


def update_tables(out: Location, passed: bool, options: PublishOptions | None = None) -> None:
    """Bring each table that this result has gone to, or is to go to, in step with its verdict."""
    asked = None
    if options and options.publish:
        address = str(Location.parse(options.publish))
        asked = Target(address=address, table=options.publish_table or DEFAULT_TABLE)
    for target in dict.fromkeys(filter(None, [*targets_of(out), asked])):
        manifest = read_scoring_manifest(out)
        if not passed:
            if step("take back", take_back, out, target):
                say(f"The night did not pass, so its rows are taken out of {target}.")
        elif step("copy to the database", publish, out, manifest, target, target == asked):
            say(f"Published {manifest.summary['n_rows']:,} rows to {target}.")
