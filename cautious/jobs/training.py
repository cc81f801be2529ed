"""The `train` job: read, fit on the cluster, save."""

import os
import time
from typing import Any

from distributed import Client

from ..cluster.connection import Cluster
from ..cluster.progress import say, show, step, warn
from ..errors import InputError
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.training import read_training
from ..model.fitting import fit_model
from ..model.settings import Settings
from ..storage.models import check_model_folder, save_model
from .options import as_names
from .overviews import held_out_overview, training_overview


def train(
    data: str | os.PathLike[str],
    label: str,
    model: str | os.PathLike[str],
    *,
    id: str | None = None,
    drop: list[str] | str | None = None,
    group: str | None = None,
    preset: str = "auto",
    utility: str = "u65",
    caution: float = 1.0,
    conformal: float | None = None,
    per_class: bool = False,
    seed: int = 0,
    no_promote: bool = False,
    no_header: bool = False,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
) -> dict[str, Any]:
    """Train on labelled rows, and add the model to a model folder as its current version.

    The options are those of `cautious train`. Returns the new `model_id`, the `choice` that tuning
    made and its `held_out` figures.
    """
    started = time.monotonic()
    source, folder = Location.parse(data), Location.parse(model)
    settings = Settings(preset=preset, utility=utility, caution=caution, random_state=seed)
    text = TextOptions(no_header, skip_rows, delimiter, decimal, encoding)
    check_conformal(conformal, per_class)
    with Cluster(workers, scheduler, client) as cluster:
        step("check the model folder", check_model_folder, folder)
        cluster.warm_up()
        say(f"Reading {source}")
        rows = step("read", read_training, source, label, id, as_names(drop), group, text)
        for message in rows.warnings:
            warn(message)
        fitted = step(
            "fit",
            fit_model,
            rows.schema,
            rows.rows,
            rows.classes,
            rows.codes,
            settings,
            groups=rows.groups,
            conformal=conformal,
            per_class=per_class,
            executor=cluster.map,
        )
    fitted.roles = rows.roles
    model_id = step("save", save_model, fitted, folder, not no_promote, str(source))
    show(training_overview(fitted, model_id, folder, not no_promote, time.monotonic() - started))
    if fitted.held_out:
        show(held_out_overview(fitted.held_out, settings.caution))
    return {"model_id": model_id, "choice": fitted.choice, "held_out": fitted.held_out}


def check_conformal(conformal: float | None, per_class: bool) -> None:
    if conformal is not None and not 0 < conformal < 1:
        raise InputError(
            f"--conformal takes a level between 0 and 1, such as 0.95, not {conformal}."
        )
    if per_class and conformal is None:
        raise InputError("--per-class needs a level, such as --conformal 0.95.")
