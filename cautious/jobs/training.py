"""The `train` job: read, fit on the cluster, save."""

import time
from typing import Any

from ..cluster.connection import Cluster
from ..cluster.progress import say, show, step, warn
from ..io.locations import Location
from ..io.training import read_training
from ..model.fitting import fit_model
from ..model.settings import Settings
from ..report.training_overviews import held_out_overview, training_overview
from ..storage.models import check_model_folder, save_model
from .options.base import job
from .options.train import TrainingOptions, TrainOptions


@job
def train(options: TrainOptions) -> dict[str, Any]:
    """Train on labelled rows, and add the model to a model folder as its current version.

    The options are those of `cautious train`. Returns the new `model_id`, the `choice` that tuning
    made and its `held_out` figures.
    """
    started = time.monotonic()
    source, folder = Location.parse(options.data), Location.parse(options.model)
    training, promote = options.training, not options.no_promote
    settings = model_settings(training)
    with Cluster(**dict(options.cluster)) as cluster:
        step("check the model folder", check_model_folder, folder)
        cluster.warm_up()
        say(f"Reading {source}")
        rows = step(
            "read",
            read_training,
            source,
            options.label,
            training.id,
            training.drop,
            training.group,
            options.files.text,
        )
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
            conformal=training.conformal,
            per_class=training.per_class,
            executor=cluster.map,
        )
    fitted.roles = rows.roles
    model_id = step("save", save_model, fitted, folder, promote, str(source))
    show(training_overview(fitted, model_id, folder, promote, time.monotonic() - started))
    if fitted.held_out:
        show(held_out_overview(fitted.held_out, settings.caution))
    return {"model_id": model_id, "choice": fitted.choice, "held_out": fitted.held_out}


def model_settings(training: TrainingOptions) -> Settings:
    return Settings(training.preset, training.utility, training.caution, random_state=training.seed)
