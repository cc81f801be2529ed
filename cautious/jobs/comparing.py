"""The `compare` job: set a candidate against the current model, and promote it if it is better."""

from ..columns.cells import quote, quote_all
from ..columns.class_table import ClassTable
from ..columns.wording import clip_apart, count, counted, percent
from ..errors import GateError, InputError
from ..evaluation.comparison import CONFIDENCE, Comparison, Difference, PairedTally
from ..io.files import find_files
from ..io.locations import Location
from ..labels.labelled_input import LabelledInput, join_to_input
from ..model.fitted import Model
from ..progress import Table, say, show, step, warn
from ..storage.models import current_model_id, list_model_ids, load_model, read_version, use_model
from .databases import reading_query
from .options.base import job
from .options.compare import NEWEST, CompareOptions

_MAX_CLASSES_SHOWN = 40


@job
@reading_query("model")
def compare(options: CompareOptions) -> Comparison:
    """Score the current model and a candidate on the same labelled rows.

    The options are those of `cautious compare`. Returns the paired difference, overall and for
    each class. Raises a `GateError` unless the candidate is better beyond chance, keeps the
    promise and the columns of the results, and does not accept clearly less.
    """
    folder, candidate_id = Location.parse(options.model), options.candidate
    current_id = step("find the current model", current_model_id, folder)
    if candidate_id == NEWEST:
        candidate_id = step("find the newest model", _newest_model_id, folder)
    if candidate_id == current_id:
        raise GateError(
            f"{candidate_id} is the current model already, so there is nothing to compare. "
            "Train a candidate with --no-promote."
        )
    current = step("load the current model", load_model, folder, current_id)
    candidate = step("load the candidate", load_model, folder, candidate_id)
    both = step("read classes", _with_the_same_names, options, current, candidate)
    tally = step("score", _score, options, *both)
    overall, against = tally.overall(), tally.objections()
    better = overall["low"] > 0 and not against
    if better and options.promote:
        step("promote", _promote, folder, current_id, candidate_id)
    comparison: Comparison = {
        **overall,
        "utility": tally.utility,
        "current_id": current_id,
        "candidate_id": candidate_id,
        "better": better,
        "promoted": better and options.promote,
        "by_class": tally.by_class(),
        "current_operation": tally.operation(tally.contenders[0]),
        "candidate_operation": tally.operation(tally.contenders[1]),
        "n_trained_on": tally.n_trained_on,
    }
    show(_overview(comparison))
    if (operations := _operation_overview(comparison)).rows:
        show(operations)
    show(_class_overview(comparison))
    _warn_of_rows(tally)
    if against:
        raise GateError(
            f"The candidate {candidate_id} should not take over: {'; '.join(against)}. "
            f"{current_id} stays the current model."
        )
    if not better:
        raise GateError(
            f"The candidate {candidate_id} is not better beyond chance: its {tally.utility} "
            f"differs by {overall['difference']:+.4f} ({_interval(overall)}). {current_id} stays "
            "the current model."
        )
    return comparison


def _newest_model_id(folder: Location) -> str:
    if not (model_ids := list_model_ids(folder)):
        raise InputError(f"There is no model in {folder}. Make one with `cautious train`.")
    return max(model_ids, key=lambda model_id: read_version(folder, model_id).created)


def _with_the_same_names(options: CompareOptions, *models: Model) -> list[Model]:
    """A rename that either model knows holds for both, or the older would lose by a name alone."""
    renames = models[0].class_table.only_renames().updated(models[1].class_table.only_renames())
    newer = ClassTable.read(options.classes)
    return [model.with_class_table(renames).with_class_table(newer) for model in models]


def _score(options: CompareOptions, current: Model, candidate: Model) -> PairedTally:
    data, models = Location.parse(options.data), (current, candidate)
    trained_on = (model.roles["label"] for model in models if model.roles)
    label = options.label or next(trained_on, "label")
    columns = list(dict.fromkeys(name for model in models for name in model.schema.inputs))
    tally = PairedTally(
        current, candidate, Location.parse(options.costs) if options.costs else None
    )
    columns += [tally.weight] if tally.weight else []
    source = LabelledInput(find_files(data), columns, label, options.files.text)
    late = join_to_input(data, label, options.files.text, options.labels, options.on)
    for message in late.warnings if late else ():
        warn(message)
    say(f"Scoring {data} with both models")
    for batch in source.batches(late):
        tally.add(batch)
    if tally.n_trained_on and not tally.n_rows:
        raise InputError(
            f"One model or both were trained on every labelled row of {data}, so none is left to "
            "compare on. Give rows that neither has seen."
        )
    if tally.n_unusable and not tally.n_rows:
        raise InputError(
            f"No labelled row of {data} can be used. The first is {tally.first_error}."
        )
    if not tally.n_rows:
        raise InputError(
            f"{data} has no row with a label in {quote(label)}, so none to compare on."
        )
    if tally.n_unknown == tally.n_rows:
        raise InputError(
            f"None of the labels in {quote(label)} is a class of either model. Check that this is "
            "the label column, and that the classes are spelt as in training."
        )
    return tally


def _promote(folder: Location, current_id: str, candidate_id: str) -> None:
    if (now := current_model_id(folder)) not in (current_id, candidate_id):
        raise InputError(
            f"{now} became the current model during the comparison with {current_id}, so nothing "
            "was promoted. Compare again."
        )
    use_model(folder, candidate_id)


def _warn_of_rows(tally: PairedTally) -> None:
    for name, one in zip(("The current model", "The candidate"), tally.contenders, strict=True):
        if one.nulled:
            columns = quote_all(sorted(one.nulled))
            warn(f"{name} uses {columns}, which some rows lack or garble. Those count as empty.")
        if one.n_unreadable:
            warn(f"{name} cannot read {counted(one.n_unreadable, 'row')}, and scores 0 on them.")
    if tally.n_trained_on:
        warn(f"Left out {counted(tally.n_trained_on, 'row')} that a model was trained on.")
    if tally.n_unusable:
        warn(f"Left out {counted(tally.n_unusable, 'row')} that neither model can read.")
    if tally.first_error:
        warn(f"The first bad row is {tally.first_error}.")


def _overview(found: Comparison) -> Table:
    utility = found["utility"]
    if found["better"]:
        verdict = "better, and now current" if found["promoted"] else "better; --promote switches"
    elif found["low"] > 0:
        verdict = f"better by {utility}, but should not take over"
    else:
        verdict = "worse" if found["high"] < 0 else "not better beyond chance"
    interval = f"{CONFIDENCE:.0%} interval {_interval(found)}"
    rows = [
        ("Rows", f"{found['n_rows']:,} with a label"),
        ("Current", f"{found['current_id']}, {utility} {found['current']:.4f}"),
        ("Candidate", f"{found['candidate_id']}, {utility} {found['candidate']:.4f}"),
        ("Difference", f"{found['difference']:+.4f}, {interval}"),
        ("Verdict", f"the candidate is {verdict}"),
    ]
    return Table("Compared", rows)


def _operation_overview(found: Comparison) -> Table:
    both = found["current_operation"], found["candidate_operation"]
    rows = []
    if any(one["promise"] is not None for one in both):
        rows += [
            ["promised", *(percent(one["promise"]) for one in both)],
            ["accepted", *(percent(one["accepted_share"]) for one in both)],
            [
                "accepted rows right",
                *(
                    percent(o["accepted_accuracy"]) + " (broken)" * o["promise_broken"]
                    for o in both
                ),
            ],
        ]
    if both[0]["mean_cost"] is not None:
        rows.append(["cost of a row", *(f"{one['mean_cost']:,.4g}" for one in both)])
    return Table("For the operation", rows, ("", "current", "candidate"))


def _class_overview(found: Comparison) -> Table:
    classes, title = found["by_class"], f"{found['utility']} by true class"
    if len(classes) > _MAX_CLASSES_SHOWN:
        title += f": the {_MAX_CLASSES_SHOWN} of {len(classes):,} that weigh most in the difference"
        weightiest = sorted(classes, key=lambda own: -abs(own["difference"]) * own["n_rows"])
        classes = sorted(weightiest[:_MAX_CLASSES_SHOWN], key=lambda own: own["difference"])
    names = ["(known to neither)" if own["label"] is None else own["label"] for own in classes]
    rows = [
        [
            name,
            count(own["n_rows"]),
            f"{own['current']:.3f}",
            f"{own['candidate']:.3f}",
            f"{own['difference']:+.3f}",
            _interval(own, digits=3),
        ]
        for name, own in zip(clip_apart(names, 40), classes, strict=True)
    ]
    header = "class", "rows", "current", "candidate", "difference", "interval"
    return Table(title, rows, header, holds_cells=True)


def _interval(found: Difference, digits: int = 4) -> str:
    return f"{found['low']:+.{digits}f} to {found['high']:+.{digits}f}"
