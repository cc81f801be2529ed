"""The `evaluate` job: repeated cross-validation of the method, its baselines and any rivals."""

import time
from typing import cast

from ..cluster.connection import Cluster
from ..cluster.hashing import tokenize
from ..columns.class_table import ClassTable
from ..errors import InputError
from ..evaluation import tables
from ..evaluation.findings import Findings, ResultRow, ShownOptions
from ..evaluation.plan import Protocol, named_rivals, named_sources
from ..evaluation.tasks import FOLD_NOTES, Experiment, gather_predictions, run_fold
from ..io.files import (
    SourceFile,
    describe_change,
    find_files,
    output_location,
    refuse_result_in_input,
)
from ..io.locations import Location
from ..labels.label_files import read_labels
from ..progress import Table, progress, say, show, step, warn
from ..report.evaluation import evaluation_page
from ..report.evaluation_overviews import overviews
from ..storage.results import REPORT, Document, ResultFolder, make_run_id
from ..training.reading import TrainingData
from .databases import reading_query
from .options.base import job
from .options.evaluate import EvaluateOptions
from .training import check_text_encoder, model_settings, promises_of, read_rows

_FILES = (*tables.FILES, REPORT)


@job
@reading_query("out")
def evaluate(options: EvaluateOptions) -> list[ResultRow]:
    """Cross-validate on one or many data sets. A rerun goes on where it stopped.

    The options are those of `cautious evaluate`. In Python, `rivals` may also be a list or a dict
    of classifiers with `predict_proba`. Returns the rows of `results.parquet`.
    """
    sources = named_sources(options.data)
    folder = output_location(options.out, *sources.values(), options.training.labels)
    protocol = _protocol(options)
    with (
        Cluster(**dict(options.cluster)) as cluster,
        ResultFolder(folder, options.overwrite) as result,
    ):
        manifest = _run(options, sources, protocol, cluster, result)
        findings = step("read the result", read_findings, folder, manifest)
    for table in overviews(findings):
        show(table)
    places = [("Result", str(folder)), ("Report", str(folder / REPORT))]
    show(Table("Evaluated", [("Method", findings.protocol_text), *places]))
    return findings.results


def read_findings(out: Location, manifest: Document) -> Findings:
    """What a finished evaluation found."""
    results = (out / "results.parquet").read_table().to_pylist()
    return Findings(manifest["options"], manifest["datasets"], results)


def _protocol(options: EvaluateOptions) -> Protocol:
    training, settings = options.training, model_settings(options.training)
    folds, repeats = settings.traits.folds_and_repeats
    if training.time and (options.repeats or 1) > 1:
        raise InputError("With --time the folds are fixed, so give --repeats 1.")
    return Protocol(
        settings,
        promises_of(training),
        folds if options.folds is None else options.folds,
        (1 if training.time else repeats) if options.repeats is None else options.repeats,
        named_rivals(options.rivals, settings.random_state),
        training.group,
    )


def _stored_options(options: EvaluateOptions, protocol: Protocol) -> ShownOptions:
    """All that shapes a result but its input. Options that came later are left out unless they are
    in use, so that a stored result keeps its `run_id`. A rival appears as a hash."""
    given, classes = options.keywords(), ClassTable.read(options.training.classes)
    given = {**given, "class_table": [vars(row) for row in classes.rows]}
    later = ("time", "labels", "on", "accept_accuracy", "weight", "class_table")
    stored = {
        **{
            name: given[name] for name in ("label", "id", "drop", "group", "conformal", "per_class")
        },
        **{name: given[name] for name in later if given[name]},
        "text": options.files.text.to_json(),
        "settings": {n: value for n, value in vars(protocol.settings).items() if value is not None},
        "folds": protocol.folds,
        "repeats": protocol.repeats,
        "rivals": [[name, tokenize(rival)] for name, rival in protocol.rivals.items()],
        "stratified": protocol.stratified,
    }
    return cast(ShownOptions, stored)


def _run(
    given: EvaluateOptions,
    sources: dict[str, Location],
    protocol: Protocol,
    cluster: Cluster,
    result: ResultFolder,
) -> Document:
    """Return the manifest of the published result."""
    started = time.monotonic()
    files = step("find files", _find_files, sources, result.out)
    inputs = {name: [file.to_json() for file in found] for name, found in files.items()}
    options = _stored_options(given, protocol)
    labels = step("read labels", _labels_digest, given)
    run_id = make_run_id("evaluate", list(inputs.items()), options, *labels)
    step("claim", result.claim)
    if manifest := step("look for a result", result.finished, run_id):
        say(f"{result.out} already holds this result; there is nothing to do.")
        return manifest
    cluster.warm_up(is_large=True)
    check_text_encoder(protocol.settings)
    datasets = step("read", _read, given, sources, files, protocol)
    work = step("begin", result.begin, run_id, ["predictions/", *_FILES])
    cluster.require_visible(result.probe)
    experiment = Experiment(protocol, list(sources), datasets, work)
    step("cross-validate", _cross_validate, experiment, cluster)
    predictions = step("gather predictions", _gather_predictions, experiment, cluster)
    findings = step("summarise", _summarise, experiment, options)
    details = {
        "job": "evaluate",
        "options": options,
        "timings": {"total_seconds": round(time.monotonic() - started, 3)},
        "datasets": findings.datasets,
        "inputs": inputs,
    }
    return step("publish", result.publish, run_id, [*predictions, *_FILES], details)


def _find_files(sources: dict[str, Location], out: Location) -> dict[str, list[SourceFile]]:
    files = {name: find_files(source) for name, source in sources.items()}
    for name, source in sources.items():
        refuse_result_in_input(source, files[name], out, ["predictions", *_FILES])
    return files


def _read(
    options: EvaluateOptions,
    sources: dict[str, Location],
    files: dict[str, list[SourceFile]],
    protocol: Protocol,
) -> list[TrainingData]:
    datasets = []
    for name, source in sources.items():
        try:
            rows = read_rows(source, options, hold_all=True)
            protocol.check(rows, source)
        except InputError as error:
            if len(files[name]) == 1:
                raise
            raise InputError(
                f"{error}\nThe {len(files[name]):,} files of {source} were read as one data set. "
                "If they are several, give each as an argument of its own."
            ) from None
        if change := describe_change(files[name], find_files(source)):
            raise InputError(f"The input changed while it was read: {change}. Run again.")
        for message in rows.warnings:
            warn(f"{name}: {message}")
        datasets.append(rows)
    return datasets


def _cross_validate(experiment: Experiment, cluster: Cluster) -> None:
    work, datasets = experiment.work, experiment.datasets
    # The largest sets go first, so that no worker is left alone with one at the end.
    order = sorted(range(len(datasets)), key=lambda dataset: -datasets[dataset].rows.values.size)
    keys = [key for dataset in order for key in experiment.keys(dataset)]
    noted = set(work.note(FOLD_NOTES).files())
    to_do = [key for key in keys if key.note(work) not in noted]
    if len(to_do) < len(keys):
        say(f"Reusing {len(keys) - len(to_do):,} of {len(keys):,} folds")
    with progress("Testing folds", len(to_do)) as advance:
        for _ in cluster.as_completed(run_fold, experiment, to_do):
            advance(1)


def _gather_predictions(experiment: Experiment, cluster: Cluster) -> list[str]:
    """One file for each data set."""
    items = [
        (f"predictions/{dataset:06}.parquet", experiment.keys(dataset))
        for dataset in range(len(experiment.datasets))
    ]
    cluster.map(gather_predictions, experiment.work, items, "Writing predictions")
    return [name for name, _ in items]


def _summarise(experiment: Experiment, options: ShownOptions) -> Findings:
    findings = tables.write_tables(experiment, options)
    for facts, rows in zip(findings.datasets, experiment.datasets, strict=True):
        for message in facts["warnings"][len(rows.warnings) :]:
            warn(f"{facts['name']}: {message}")
    experiment.work.staged(REPORT).write_bytes(evaluation_page(findings).encode())
    return findings


def _labels_digest(options: EvaluateOptions) -> list[str]:
    """Late labels are input too, and may lie in a table or in other results."""
    labels, on = options.training.labels, options.training.on
    if not (labels and on):
        return []
    parts = read_labels(Location.parse(labels), on, options.label, options.files.text)
    return [make_run_id(repr(part.to_pydict())) for part in parts]
