"""The folder of late labels. It outlives its result, since they may exist nowhere else."""

import shutil
from itertools import count

from ..io.locations import Location
from .past_nights import SAMPLE_FILE
from .workspace import Workspace

LABELLED, REPLACED_LABELS = "labelled", "replaced_labels"
_ROWS = "rows/part-000000.parquet"
LABELLED_ROWS = f"{LABELLED}/{_ROWS}"
_TABLES = ("summary", "by_class", "measures", "confusion", "new_classes", "segments")
_FILES = (*(f"{name}.parquet" for name in _TABLES), SAMPLE_FILE, _ROWS)


def has_late_labels(out: Location) -> bool:
    """The first format kept only the tables, and none of the rows."""
    return (out / LABELLED_ROWS).exists() or (out / LABELLED / _FILES[0]).exists()


def stage_copy(out: Location, run_id: str, work: Workspace) -> Location:
    """Keep the late labels of the result `run_id` through an amendment. Returns their new place."""
    moves = plan_moves(out, run_id)
    for name, target in moves.items():
        with (out / name).open() as source, work.staged(target).writing() as sink:
            shutil.copyfileobj(source, sink)
    return _target_folder(out, moves)


def plan_moves(out: Location, run_id: str) -> dict[str, str]:
    """For each file of the late labels of the result `run_id`, a new name that is free."""
    names = [name for name in _FILES if (out / LABELLED / name).exists()]
    if not names:
        return {}
    folders = (f"{REPLACED_LABELS}/{run_id}-{number}" for number in count(1))
    free = next(folder for folder in folders if not (out / folder).exists())
    return {f"{LABELLED}/{name}": f"{free}/{name}" for name in names}


def describe_moves(out: Location, moves: dict[str, str]) -> str:
    folder = _target_folder(out, moves)
    message = f"The result that was replaced had late labels. They are now in {folder}."
    if LABELLED_ROWS not in moves:
        return f"{message} Join the labels to the new result with `cautious report --labels`."
    return (
        f"{message} If the input's rows and their order are the same, join them again with "
        f"`cautious report {out} --labels {folder / 'rows'} --on row_id`."
    )


def _target_folder(out: Location, moves: dict[str, str]) -> Location:
    name, target = next(iter(moves.items()))
    return out / target.removesuffix(name.removeprefix(LABELLED))
