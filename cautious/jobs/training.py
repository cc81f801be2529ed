"""The `train` job: read, fit on the cluster, save, and promote unless the new version is worse."""

import time

import pyarrow as pa
from typing_extensions import TypedDict

from ..cluster.connection import Cluster
from ..columns.class_table import ClassTable
from ..engines.predictor import Choice
from ..engines.settings import Settings
from ..errors import GateError, InputError
from ..evaluation.promotion import objections
from ..io.files import output_location
from ..io.locations import Location
from ..io.spreadsheet import write_sheet
from ..labels.labelled_input import join_to_input
from ..model.fitted import HeldOut, Model
from ..model.fitting import Promises, fit_model
from ..model.suspects import find_suspects
from ..progress import one_bar, say, show, step, warn
from ..report.training_overviews import model_overviews, suspects_overview, training_overview
from ..sources.text.encoder import check_encoder
from ..storage.models import check_model_folder, has_current_model, load_model, save_model
from ..training.reading import TrainingData, read_training
from .databases import reading_query
from .inheriting import NOTHING, Inherited, inherited
from .options.base import job
from .options.evaluate import EvaluateOptions
from .options.train import ModelOptions, TrainingOptions, TrainOptions

_LARGE_ROWS = 10_000  # so many are sure to repay a local cluster


class TrainingOutcome(TypedDict):
    model_id: str
    choice: Choice
    held_out: list[HeldOut]


@job
@reading_query("model")
def train(options: TrainOptions) -> TrainingOutcome:
    """Train on labelled rows, and add the model to a model folder as its current version.

    The options are those of `cautious train`. Returns the new `model_id`, the `choice` that tuning
    made and its `held_out` figures. Raises a `GateError` if the version was added, but is worse
    than the current one or loses a column of its results, and so was not made current.
    """
    started = time.monotonic()
    folder = output_location(options.model, options.data, options.training.labels)
    step("check the model folder", check_model_folder, folder)
    complete, like = step("read the options", inherited, options, folder, options.like)
    source, training = Location.parse(options.data), complete.training
    settings, suspects = model_settings(training), _suspects_file(options)
    with Cluster(**dict(options.cluster)) as cluster:
        cluster.warm_up()
        check_text_encoder(settings)
        say(f"Reading {source}")
        rows = step("read", read_rows, source, complete, like=like)
        cluster.warm_up(is_large=len(rows.codes) > _LARGE_ROWS)
        for message in rows.warnings:
            warn(message)
        fitted = step("fit", _fit, rows, settings, training, cluster)
        is_judged = not (options.promote or options.no_promote)
        against = step("judge", _objections, folder, fitted) if is_judged else []
        promote = not (options.no_promote or against)
        model_id = step("save", save_model, fitted, folder, promote, str(source))
        if suspects:
            n_suspects = step("find suspects", _write_suspects, suspects, rows, settings, cluster)
    seconds = time.monotonic() - started
    show(training_overview(fitted, model_id, folder, promote, seconds, rows.time))
    for table in model_overviews(fitted):
        show(table)
    if suspects:
        show(suspects_overview(n_suspects, len(rows.codes), suspects, training.id))
    if against:
        raise GateError(
            f"The new version {model_id} was not made current: {'; '.join(against)}. "
            "--like current trains with the current version's options, and `cautious compare` "
            "tests both on new rows. To switch all the same, run "
            f"`cautious models {folder} --use {model_id}`, or train with --promote."
        )
    return {"model_id": model_id, "choice": fitted.choice, "held_out": fitted.held_out}


def model_settings(training: TrainingOptions) -> Settings:
    return Settings(
        preset=training.preset or Settings.preset,
        utility=training.utility or Settings.utility,
        caution=training.caution or Settings.caution,
        random_state=training.seed or Settings.random_state,
        column_kinds=dict(training.column_kinds) or None,
        text_encoder=training.text_encoder,
        scores=training.scores,
    )


def check_text_encoder(settings: Settings) -> None:
    """Before the reading, which may take long."""
    if settings.text_encoder:
        step("fetch the encoder", check_encoder, settings.text_encoder)


def promises_of(training: TrainingOptions) -> Promises:
    return Promises(training.conformal, training.per_class, training.accept_accuracy)


def read_rows(
    source: Location,
    options: ModelOptions | EvaluateOptions,
    hold_all: bool = False,
    like: Inherited = NOTHING,
) -> TrainingData:
    training, text = options.training, options.files.text
    traits = model_settings(training).traits
    class_table = ClassTable.read(training.classes) if training.classes else like.class_table
    late_labels = join_to_input(source, options.label, text, training.labels, training.on)
    return read_training(
        source,
        options.label,
        training.id,
        training.drop,
        training.group,
        text,
        time=training.time,
        weight=training.weight,
        kinds=training.column_kinds,
        late_labels=late_labels,
        scores=training.scores,
        texts=traits.reads_texts,
        hold_all=hold_all or not traits.samples_rows,
        may_lack=like.may_lack,
        only=like.only,
        class_table=class_table,
    )


def _fit(
    rows: TrainingData, settings: Settings, training: TrainingOptions, cluster: Cluster
) -> Model:
    with one_bar("Training"):
        model = fit_model(
            rows, settings, promises_of(training), cluster.map, not training.no_held_out
        )
    model.roles = rows.roles
    return model


def _objections(folder: Location, new: Model) -> list[str]:
    if not has_current_model(folder):
        return []
    try:
        current = load_model(folder)
    except InputError as error:
        warn(f"The current version cannot be read, so the new one takes over. {error}")
        return []
    found = objections(current, new)
    if not found and not (current.held_out and new.held_out):
        say("One of the two has no held-out figures, so the new version takes over untested.")
    return found


def _suspects_file(options: TrainOptions) -> Location | None:
    if options.suspects is None:
        return None
    file = output_location(options.suspects, options.data, options.training.labels)
    if file.exists():
        raise InputError(
            f"{file} exists, and may hold somebody's corrections. Move it, or give another "
            "--suspects."
        )
    return file


def _write_suspects(
    file: Location, rows: TrainingData, settings: Settings, cluster: Cluster
) -> int:
    with one_bar("Checking the labels"):
        found = find_suspects(rows, settings, cluster.map)
    classes = pa.array(rows.classes)
    key = {"row_id": pa.array(rows.row_ids)} if rows.ids is None else {rows.roles["id"]: rows.ids}
    answers = {
        "label": classes.take(rows.codes[found.positions]),
        "suggested": classes.take(found.suggested),
        "score": found.scores,
    }
    table = pa.table({name: ids.take(found.positions) for name, ids in key.items()} | answers)
    return write_sheet(iter([table]), file)
