"""What `explain` prints. No table grows without bound with the classes or the columns."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..columns import cells
from ..columns.wording import clip, counted, number
from ..model.attribution import attribute
from ..progress import Table
from ..storage.row_tables import DEGREES
from .explanation import Explanation
from .novelty import find_novelties
from .scored_row import ScoredRow
from .words import word_effects

MAX_CLASSES_SHOWN = 30

_REASONS = {
    "confident": "this class is preferred to every other",
    "aleatoric": "these classes overlap here, so a better feature would help more than more labels",
    "epistemic": "the training data are too thin here, so more labels would help",
    "mixed": "some of these classes overlap here, and others lack data",
}
# Past this many classes, only the pairs that touch the set are listed.
_MAX_CLASSES_FOR_ALL_PAIRS = 8
_MAX_PAIRS = 300
_MAX_FOR, _MAX_AGAINST = 6, 3
_MAX_NOVELTIES = 10
# Effects under this share of the largest are left out.
_NEGLIGIBLE = 0.02


def answer_table(row: ScoredRow) -> Table:
    found, passthrough = row.answer, row.result.passthrough_columns
    answer = found.drop_columns(passthrough).to_pylist()[0]
    filled = [name for name in passthrough if found[name][0].is_valid]
    lines = [
        ("From", f"{answer['source_file']}, source_row {answer['source_row']}"),
        *((clip(name), clip(cells.as_text(found[name])[0])) for name in filled),
        ("Set", _classes(answer["prediction_set"])),
        ("Reason", f"{answer['reason']}: {_REASONS[answer['reason']]}"),
        ("Most probable", f"{clip(answer['prediction'])} ({answer['probability']:.3f})"),
        ("Doubt", f"epistemic {answer['epistemic']:.3f}, aleatoric {answer['aleatoric']:.3f}"),
    ]
    if "conformal_set" in answer:
        lines.append(("Conformal set", _classes(answer["conformal_set"])))
    if "accept" in answer:
        lines.append(("Accepted", "yes" if answer["accept"] else "no"))
    if "action" in answer:
        cost = number(answer["expected_cost"])
        lines.append(("Action", f"{clip(answer['action'])}, at an expected cost of {cost}"))
    if answer["optimality_gap"]:
        lines.append(("Not proven optimal", f"the gap is at most {answer['optimality_gap']:.3g}"))
    return Table(f"Row {row.row_id}", lines)


def column_tables(row: ScoredRow) -> list[Table]:
    """The columns and the words that weighed most, and what is new about a row that lacks data."""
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
    if row.answer["reason"][0].as_py() in ("epistemic", "mixed"):
        tables.append(_novelty_table(row, effects))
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


def _novelty_table(row: ScoredRow, effects: np.ndarray) -> Table:
    title = "What is new about this row"
    novelties = find_novelties(row.result.model, row.encoded)
    if not novelties:
        n_rows = counted(row.result.model.profile.class_counts[row.prediction], "row")
        note = f"No value or pair of values stands out. Training had {n_rows} of its class."
        return Table(title, [[note]])
    novelties.sort(key=lambda novelty: -np.abs(effects[list(novelty.columns)]).max())
    if len(novelties) > _MAX_NOVELTIES:
        title += f": {_MAX_NOVELTIES} of {len(novelties):,} findings"
    lines = [
        [*_named_cells(row, novelty.columns), novelty.description]
        for novelty in novelties[:_MAX_NOVELTIES]
    ]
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
