"""The `train` job: read, fit on the cluster, save."""

import time
from typing import Any

from ..cluster.connection import Cluster
from ..engines.settings import PRESETS, Settings
from ..io.locations import Location
from ..labels.late_labels import LateLabels
from ..model.fitted import Model
from ..model.fitting import Promises, fit_model
from ..progress import say, show, step, warn
from ..report.training_overviews import model_overviews, training_overview
from ..sources.text.encoder import check_encoder
from ..storage.models import check_model_folder, save_model
from ..training.reading import TrainingData, read_training
from .options.base import job
from .options.train import TrainingOptions, TrainOptions

_LARGE_ROWS = 10_000  # so many are sure to repay a local cluster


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
        check_text_encoder(settings)
        say(f"Reading {source}")
        rows = step("read", _read, source, options)
        cluster.warm_up(is_large=len(rows.codes) > _LARGE_ROWS)
        for message in rows.warnings:
            warn(message)
        fitted = step("fit", _fit, rows, settings, training, cluster)
    fitted.roles = rows.roles
    model_id = step("save", save_model, fitted, folder, promote, str(source))
    show(training_overview(fitted, model_id, folder, promote, time.monotonic() - started))
    for table in model_overviews(fitted):
        show(table)
    return {"model_id": model_id, "choice": fitted.choice, "held_out": fitted.held_out}


def model_settings(training: TrainingOptions) -> Settings:
    return Settings(
        preset=training.preset,
        utility=training.utility,
        caution=training.caution,
        random_state=training.seed,
        column_kinds=dict(training.column_kinds) or None,
        text_encoder=training.text_encoder,
        scores=training.scores,
    )


def check_text_encoder(settings: Settings) -> None:
    """Before the reading, which may take long."""
    if settings.text_encoder:
        step("fetch the encoder", check_encoder, settings.text_encoder)


def _read(source: Location, options: TrainOptions) -> TrainingData:
    training, text = options.training, options.files.text
    late_labels = None
    if training.labels and training.on:
        late_labels = LateLabels.read(training.labels, training.on, options.label, text)
    traits = PRESETS[training.preset]
    return read_training(
        source,
        options.label,
        training.id,
        training.drop,
        training.group,
        text,
        time=training.time,
        kinds=training.column_kinds,
        late_labels=late_labels,
        scores=training.scores,
        texts=traits.reads_texts,
        hold_all=not traits.samples_rows,
    )


def _fit(
    rows: TrainingData, settings: Settings, training: TrainingOptions, cluster: Cluster
) -> Model:
    promises = Promises(training.conformal, training.per_class, training.accept_accuracy)
    return fit_model(rows, settings, promises, cluster.map, validate=not training.no_held_out)
