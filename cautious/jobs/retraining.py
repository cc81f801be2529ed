"""The `retrain` job: train a candidate, and promote it if it wins on rows held out from both."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import TypedDict

from ..errors import GateError, InputError
from ..io.files import FILE_LIST_SUFFIX, SourceFile, find_files, output_location
from ..io.locations import Location
from ..progress import say, step
from ..storage.models import check_model_folder, current_model_id, list_model_ids
from ..storage.results import make_run_id
from .comparing import compare
from .databases import reading_query
from .inheriting import inherited
from .options.base import Keywords, Options, job
from .options.compare import CompareOptions
from .options.retrain import NONE, RetrainOptions
from .options.train import TrainOptions
from .training import train

_DATE = re.compile(r"\d{4}-\d{2}-\d{2}")


class Retraining(TypedDict):
    candidate_id: str
    promoted: bool


@job
@reading_query("model")
def retrain(options: RetrainOptions) -> Retraining:
    """Train on all but the newest days, and promote the candidate if it is better on those.

    The other options are those of `cautious train`, and those not given are the current version's.
    With `no_promote` it only compares. A candidate that is no better is not an error: it stays in
    the model folder, unused.
    """
    folder = output_location(options.model, options.data, options.compare_data)
    promote = not options.no_promote
    step("check the model folder", check_model_folder, folder)
    training, held_out = step("split", _split, options)

    if not step("list the models", list_model_ids, folder):
        say("There is no model yet, so none to compare with.")
        # The held-out days may be among the next comparison's, so they are used only in need.
        data = step("list the training files", _save_list, folder, training or held_out)
        first = train(**_keywords(options, TrainOptions, data=data, like=None))
        return {"candidate_id": first["model_id"], "promoted": promote}

    step("check the current model", current_model_id, folder)
    _require_both(options, training, held_out)
    like = None if options.like == NONE else options.like
    complete, _ = step("read the options", inherited, options, folder, like)
    data = step("list the training files", _save_list, folder, training)
    keywords = _keywords(options, TrainOptions, data=data, like=like, no_promote=True)
    candidate = train(**keywords)["model_id"]
    data = step("list the held-out files", _save_list, folder, held_out)
    try:
        keywords = _keywords(complete, CompareOptions, data=data)
        compare(**keywords, candidate=candidate, promote=promote)
    except GateError as verdict:
        say(str(verdict))
        return {"candidate_id": candidate, "promoted": False}
    return {"candidate_id": candidate, "promoted": promote}


def _split(options: RetrainOptions) -> tuple[list[SourceFile], list[SourceFile]]:
    """The files to train on, and those to hold out.

    The held-out days only move forward, so no earlier candidate was trained on them either.
    """
    files = find_files(options.data)
    if options.compare_data:
        held_out = find_files(options.compare_data)
    else:
        root = str(Location.parse(options.data))
        days = {file: day for file in files if (day := _day_in(file.path.removeprefix(root)))}
        newest = max(days.values(), default=date.max)
        span = timedelta(days=options.compare_days)
        held_out = [file for file, day in days.items() if newest - day < span]
    paths = {file.path for file in held_out}
    return [file for file in files if file.path not in paths], held_out


def _day_in(path: str) -> date | None:
    """The first date, since a day's folder may hold a file that was written later."""
    for text in _DATE.findall(path):
        with suppress(ValueError):
            return date.fromisoformat(text)
    return None


def _require_both(
    options: RetrainOptions, training: Sequence[SourceFile], held_out: Sequence[SourceFile]
) -> None:
    if not held_out:
        raise InputError(
            f"No file under {options.data} has a date such as 2026-12-01 in its path, so the "
            "newest days cannot be held out. Name files or folders by their day, or give "
            "compare_data: labelled rows that no model is trained on."
        )
    if not training:
        raise InputError(
            f"All files of {options.data} are held out to compare on, so none is left to train on. "
            "Add older days, or hold out fewer with compare_days or compare_data."
        )


def _save_list(folder: Location, files: Sequence[SourceFile]) -> str:
    """An address that stands for these files. It also records what a model was trained on."""
    listed = [file.to_json() for file in files]
    place = folder / "retraining" / (make_run_id(listed) + FILE_LIST_SUFFIX)
    place.write_json(listed, compact=True)
    return str(place)


def _keywords(options: Options, target: type[Options], **changes: object) -> Keywords:
    """Those of the options that `target` has too."""
    wanted = {option.name for option in target.declared()}
    return {name: value for name, value in options.keywords().items() if name in wanted} | changes
