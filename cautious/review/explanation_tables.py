"""What `explain` prints. No table grows without bound with the classes or the columns."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from ..columns import cells
from ..columns.wording import clip, counted, number, percent
from ..decisions.decisions import MIN_CONFIDENT, TENTATIVE
from ..drift.faults import concerned_rows
from ..errors import InputError
from ..labels.label_files import keeps_only_totals
from ..model.attribution import attribute
from ..progress import Table
from ..storage.row_tables import DEGREES
from .explanation import Explanation
from .new_values import NewValue, find_new_values, thinness
from .scored_row import ScoredRow
from .words import word_effects

MAX_CLASSES_SHOWN = 30

_REASONS = {
    "confident": "this class is preferred to every other",
    TENTATIVE: "this class is the best guess, but it is likelier wrong than right",
    "aleatoric": "these classes overlap here, so a better feature would help more than more labels",
    "epistemic": "the training data are too thin here, so more labels would help",
    "mixed": "some of these classes overlap here, and others lack data",
}
_WHAT_IS_NEW = "What is new about this row"
# Past this many classes, only the pairs that touch the set are listed.
_MAX_CLASSES_FOR_ALL_PAIRS = 8
_MAX_PAIRS = 300
_MAX_FOR, _MAX_AGAINST = 6, 3
_MAX_NEW_VALUES = 10
# Effects under this share of the largest are left out.
_NEGLIGIBLE = 0.02


def answer_table(row: ScoredRow) -> Table:
    found, passthrough = row.answer, row.result.passthrough_columns
    answer = found.drop_columns(passthrough).to_pylist()[0]
    filled = [name for name in passthrough if found[name][0].is_valid]
    manifest, reason = row.result.manifest, answer["reason"]
    if reason == "confident" and answer["probability"] < MIN_CONFIDENT:  # as older results have it
        reason = TENTATIVE
    lines = [
        ("From", f"{answer['source_file']}, source_row {answer['source_row']}"),
        ("Day", str(manifest.options.day or f"none given; scored {manifest.timings.began[:10]}")),
        ("Model", manifest.model_id + ", corrected by late labels" * bool(manifest.followed)),
        *((clip(name), clip(cells.as_text(found[name])[0])) for name in filled),
        ("Set", _classes(answer["prediction_set"])),
        ("Reason", f"{reason}: {_REASONS[reason]}"),
        ("Most probable", f"{clip(answer['prediction'])} ({answer['probability']:.3f})"),
        ("Doubt", f"epistemic {answer['epistemic']:.3f}, aleatoric {answer['aleatoric']:.3f}"),
    ]
    if "conformal_set" in answer:
        lines.append(("Conformal set", _classes(answer["conformal_set"])))
    if "accept" in answer:
        lines.append(("Accepted", _acceptance(row)))
    if answer.get("audit"):
        lines.append(("Audit", "it was drawn at random for people to label"))
    if "action" in answer:
        cost = number(answer["expected_cost"])
        lines.append(("Action", f"{clip(answer['action'])}, at an expected cost of {cost}"))
    if answer["optimality_gap"]:
        lines.append(("Not proven optimal", f"the gap is at most {answer['optimality_gap']:.3g}"))
    lines.append(("Late label", _late_label(row)))
    return Table(f"Row {row.row_id}", lines)


def _acceptance(row: ScoredRow) -> str:
    """With the threshold and what else decided, as far as the model and the input are there."""
    accepted, probability = (row.answer[name][0].as_py() for name in ("accept", "probability"))
    text = "yes" if accepted else "no"
    with suppress(InputError):
        model, faults = row.result.model, row.result.night.column_faults
        assert model.acceptance and (level := model.promise) is not None
        threshold = model.threshold or model.acceptance.threshold(level)
        if threshold > 1:
            return f"no: no threshold could keep the promise of {percent(level)} that night"
        side = "reaches" if probability >= threshold else "is under"
        text += (
            f": its probability {side} the threshold {threshold:.3f}, for {percent(level)} right"
        )
        if not accepted and probability >= threshold:
            is_faulty = bool(faults) and concerned_rows(model, faults, row.encoded)[0]
            text += ", but " + ("a column is faulty" if is_faulty else "training is too thin here")
    return text


def _late_label(row: ScoredRow) -> str:
    if not (label := row.late_label).is_valid:
        return "not kept by row in this result" if keeps_only_totals(row.result) else "none"
    is_right = label == row.answer["prediction"][0]
    return f"{clip(label.as_py())}, so the prediction was {'right' if is_right else 'wrong'}"


def column_tables(row: ScoredRow) -> list[Table]:
    """The columns and the words that weighed most, and what is new about the row."""
    model = row.result.model
    schema, name = model.schema, f"“{clip(row.answer['prediction'][0].as_py())}”"
    effects = attribute(model, row.encoded, np.array([row.prediction]))[0]
    shown = _weightiest(effects)
    lines = [[*_named_cells(row, [at]), f"{effects[at]:+.2f}"] for at in shown]
    title = f"Columns that moved it toward {name} (+) or away (-), in log odds"
    tables = [Table(title, lines, ("column", "value", "effect"))] if lines else []
    for column in (schema.columns[at] for at in shown):
        if column in schema.text_columns:
            text = schema.text_columns.index(column)
            by_word = word_effects(model, row.encoded, text, row.prediction)
            words, falls = list(by_word), np.array(list(by_word.values()))
            if lines := [[clip(words[at], 40), f"{falls[at]:+.2f}"] for at in _weightiest(falls)]:
                tables.append(Table(f"Words in {clip(column.name)}", lines, ("word", "effect")))
    if new_values := find_new_values(model, row.encoded):
        tables.append(_new_values_table(row, new_values, effects))
    elif row.answer["reason"][0].as_py() in ("epistemic", "mixed"):
        tables.append(Table(_WHAT_IS_NEW, [[thinness(model, row.encoded, row.prediction)]]))
    return tables


def verdict_table(explanation: Explanation) -> Table:
    sentences = explanation.sentences(MAX_CLASSES_SHOWN)
    if n_more := len(explanation.names) - 1 - len(sentences):
        n_in = max(len(explanation.members) - 1 - len(sentences), 0)
        more = counted(n_more, "more class", "more classes")
        sentences.append(f"And {more}: {n_in:,} in, {n_more - n_in:,} out.")
    return Table("Why each other class is in or out", [[sentence] for sentence in sentences])


def quadruple_table(explanation: Explanation) -> Table:
    n_classes = len(explanation.names)
    pairs = list(combinations(explanation.order[: MAX_CLASSES_SHOWN + 1], 2))
    if n_classes > _MAX_CLASSES_FOR_ALL_PAIRS:
        pairs = [pair for pair in pairs if pair[0] in explanation.members][:_MAX_PAIRS]
    rows = [
        [
            *(explanation.short_names[i] for i in pair),
            *(f"{degree:.3f}" for degree in explanation.degrees(*pair)),
            explanation.relation_of(*pair).name.lower().replace("_", " "),
        ]
        for pair in pairs
    ]
    title, total = "Quadruples", n_classes * (n_classes - 1) // 2
    if len(pairs) < total:
        title += f": {len(pairs):,} of {total:,} pairs, from the set down"
    header = ["first", "second", *(name.replace("_", "\n") for name in DEGREES), "relation"]
    return Table(title, rows, header)


def _new_values_table(row: ScoredRow, found: list[NewValue], effects: np.ndarray) -> Table:
    """The values that moved the answer most come first."""
    found = sorted(found, key=lambda new: -np.abs(effects[list(new.columns)]).max())
    title = _WHAT_IS_NEW
    if len(found) > _MAX_NEW_VALUES:
        title += f": {_MAX_NEW_VALUES} of {len(found):,} findings"
    lines = [[*_named_cells(row, new.columns), new.description] for new in found[:_MAX_NEW_VALUES]]
    return Table(title, lines, ("column", "value", "what is new"))


def _weightiest(effects: np.ndarray) -> list[int]:
    """The positions of the largest effects for the prediction, and then of those against it."""
    least = max(_NEGLIGIBLE * np.abs(effects).max(initial=0), 0.005)
    order = np.argsort(-effects, kind="stable")
    toward, away = order[effects[order] >= least], order[effects[order] <= -least]
    return [*toward[:_MAX_FOR].tolist(), *away[-_MAX_AGAINST:].tolist()]


def _named_cells(row: ScoredRow, columns: Sequence[int]) -> tuple[str, str]:
    names = (clip(row.result.model.schema.columns[at].name, 40) for at in columns)
    return " and ".join(names), " and ".join(clip(row.cell(at) or "(empty)", 60) for at in columns)


def _classes(names: Sequence[object]) -> str:
    shown = " | ".join(map(clip, names[:MAX_CLASSES_SHOWN]))
    n_more = len(names) - MAX_CLASSES_SHOWN
    return f"{shown} and {n_more:,} more" if n_more > 0 else shown
