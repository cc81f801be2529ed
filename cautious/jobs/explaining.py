"""The `explain` command: why one row of a result got its answer."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..cluster.progress import Table, show, warn
from ..columns import cells
from ..columns.encoding import encode
from ..columns.names import find_column
from ..columns.numbers import decimal_mark
from ..columns.passthrough import convert
from ..columns.wording import clip, listing
from ..errors import InputError
from ..io.locations import Location
from ..io.request import ORIGIN
from ..report.drawing import draw_preorder
from ..review.explanation import Explanation
from ..storage.row_tables import DEGREES
from .finished import FinishedResult

_REASONS = {
    "confident": "this class is preferred to every other",
    "aleatoric": "these classes overlap here, so a better feature would help more than more labels",
    "epistemic": "the training data are too thin here, so more labels would help",
    "mixed": "some of these classes overlap here, and others lack data",
}
_RELATIONS = ("first preferred", "second preferred", "incomparable", "indifferent")
# Past this many classes, only the pairs that touch the set are listed.
_MAX_CLASSES_FOR_ALL_PAIRS = 8
_MAX_PAIRS = 300
_MATCHES_NAMED = 5


def explain(
    out: str | os.PathLike[str],
    row: int | None = None,
    where: str | None = None,
    draw: str | os.PathLike[str] | None = None,
) -> None:
    """The options are those of `cautious explain`."""
    if (row is None) == (where is None):
        raise InputError("Name the row with either --row ROW_ID or --where COL=VALUE.")
    picture = None if draw is None else Location.parse(draw)
    if picture is not None and not picture.name.lower().endswith(".svg"):
        raise InputError(f"--draw writes SVG, so give it a file that ends in .svg, not {picture}.")
    result = FinishedResult(out)
    found = _read_row(result, row if row is not None else _find(result, str(where)))
    show(_answer(result, found))

    explanation, obstacle = _explanation(result, found)
    if explanation is not None:
        verdicts = [[sentence] for sentence in explanation.sentences()]
        show(Table("Why each other class is in or out", verdicts))
        if explanation.quadruples is not None:
            show(_quadruples(explanation))
        if picture is not None:
            order = explanation.order
            names = [explanation.names[i] for i in order]
            picture.write_bytes(
                draw_preorder(explanation.relation[order][:, order], names).encode()
            )
            show(Table("Preorder", [("Drawn in", str(picture))]))
    if obstacle is not None:
        lacking = "preorder and quadruples" if explanation is None else "quadruples"
        raise InputError(
            f"The result does not hold this row's {lacking}, and they cannot be computed again. "
            f"{obstacle} A result scored with --detail pairs needs neither model nor input."
        )


def _find(result: FinishedResult, where: str) -> int:
    name, sign, value = where.partition("=")
    if not sign or not name.strip():
        raise InputError(f"--where takes COL=VALUE, such as id=17, not {cells.quote(where)}.")
    matches: list[int] = []
    for table in _searched_rows(result, name):
        matches += table["row_id"].filter(_equals(table, value))[:_MATCHES_NAMED].to_pylist()
        if len(matches) >= _MATCHES_NAMED:
            break
    if not matches:
        raise InputError(f"No row of {result.out} has {cells.quote(value)} in {cells.quote(name)}.")
    if len(matches) > 1:
        raise InputError(
            f"Several rows have {cells.quote(value)} in {cells.quote(name)}, among them the rows "
            f"{listing([str(row_id) for row_id in matches[:_MATCHES_NAMED]])}. Pick one with --row."
        )
    return matches[0]


def _searched_rows(result: FinishedResult, name: str) -> Iterator[pa.Table]:
    """Tables of `row_id` and last the named column, which is the result's or else the input's."""
    if (column := result.column(name)) is not None:
        for table in ("predictions", "rejected")[: 1 + (column in result.identifying_columns)]:
            yield from result.read(table, list(dict.fromkeys(["row_id", column])))
        return
    for rows, stored in result.reread(result.read("predictions", ORIGIN.names)):
        column = find_column(stored.column_names, name, rows["source_file"][0].as_py())
        yield rows.select(["row_id"]).append_column(stored.field(column), stored[column])


def _equals(table: pa.Table, value: str) -> pa.Array:
    column, mark = cells.flat(table.column(table.num_columns - 1)), decimal_mark(table.schema[-1])
    wanted = pa.array([value])
    if mark is not None:
        column, wanted = cells.category_key(column, mark), cells.category_key(wanted, mark)
    elif not pa.types.is_nested(column.type):
        wanted = convert(wanted, column.type)[0]
    return pc.equal(cells.tidy(column), cells.tidy(wanted)[0])


def _rows_with_id(files: list[Location], row_id: int) -> pa.Table | None:
    """The files are in the order of their rows, so few need opening."""
    position = bisect_left(files, row_id, key=_last_row_id)
    if position == len(files):
        return None
    with files[position].open() as source:
        table = pq.read_table(source, filters=pc.field("row_id") == row_id, use_threads=False)
    return table if len(table) else None


def _last_row_id(file: Location) -> int:
    row_ids = file.read_table(["row_id"])["row_id"]
    return row_ids[-1].as_py() if len(row_ids) else -1


def _read_row(result: FinishedResult, row_id: int) -> pa.Table:
    summary = result.manifest["summary"]
    total = summary["n_rows"] + summary["n_rejected"]
    if not 0 <= row_id < total:
        span = f"Its row ids run from 0 to {total - 1}" if total else "It has no rows"
        raise InputError(f"{result.out} has no row {row_id}. {span}.")
    if (found := _rows_with_id(result.files("predictions"), row_id)) is not None:
        return found
    rejected = _rows_with_id(result.files("rejected"), row_id)
    assert rejected is not None  # input rows = predictions + rejected
    raise InputError(
        f"Row {row_id} was rejected, so it has no answer: {rejected['error'][0]}. Correct "
        f"source_row {rejected['source_row'][0]} of {rejected['source_file'][0]}, and score again."
    )


def _answer(result: FinishedResult, found: pa.Table) -> Table:
    carried = [name for name in result.carried_columns if found[name][0].is_valid]
    row = found.drop_columns(result.carried_columns).to_pylist()[0]
    lines = [
        ("From", f"{row['source_file']}, source_row {row['source_row']}"),
        *((clip(name), clip(cells.as_text(found[name])[0])) for name in carried),
        ("Set", " | ".join(map(clip, row["prediction_set"]))),
        ("Reason", f"{row['reason']}: {_REASONS[row['reason']]}"),
        ("Most probable", f"{clip(row['prediction'])} ({row['probability']:.3f})"),
        ("Doubt", f"epistemic {row['epistemic']:.3f}, aleatoric {row['aleatoric']:.3f}"),
    ]
    if "conformal_set" in row:
        lines.append(("Conformal set", " | ".join(map(clip, row["conformal_set"]))))
    if row["optimality_gap"]:
        lines.append(("Not proven optimal", f"the gap is at most {row['optimality_gap']:.3g}"))
    return Table(f"Row {row['row_id']}", lines)


def _explanation(
    result: FinishedResult, found: pa.Table
) -> tuple[Explanation | None, InputError | None]:
    """As much as can be had, and what stood in the way of the rest."""
    facts, classes = result.night.facts, result.classes.to_pylist()
    members = [classes.index(member) for member in found["prediction_set"][0].as_py()]
    stored = _rows_with_id(result.files("relations"), found["row_id"][0].as_py())
    relation = quadruples = obstacle = None
    if stored is not None:
        relation = _relation(stored["relation"].to_pylist(), len(classes))
        if DEGREES[0] in stored.column_names:
            quadruples = np.column_stack([stored[name].to_numpy() for name in DEGREES])
    if quadruples is None:
        try:
            recomputed, quadruples = _recompute(result, found)
            relation = recomputed if relation is None else relation
        except InputError as error:
            obstacle = error
    if relation is None:
        return None, obstacle
    undominated = np.flatnonzero(~(relation & ~relation.T).any(axis=0)).tolist()
    if undominated != sorted(members):
        warn("This row is a close call: computed again, it gets the other set that follows.")
        members = undominated
    return Explanation(facts["classes"], members, relation, quadruples, facts["weights"]), obstacle


def _relation(words: list[str], n_classes: int) -> np.ndarray:
    relation = np.eye(n_classes, dtype=bool)
    first, second = np.triu_indices(n_classes, 1)
    relation[first, second] = np.isin(words, ["first_preferred", "indifferent"])
    relation[second, first] = np.isin(words, ["second_preferred", "indifferent"])
    return relation


def _recompute(result: FinishedResult, found: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    [(_, stored)] = result.reread([found.select(ORIGIN.names)])
    values = encode(result.model.schema, stored).rows
    decisions = result.model.decide(
        values, "pairs", result.manifest["options"]["prove_optimal"] or None
    )
    assert decisions.relation is not None and decisions.quadruples is not None
    return decisions.relation[0], decisions.quadruples[0]


def _quadruples(explanation: Explanation) -> Table:
    pairs = list(combinations(explanation.order, 2))
    total = len(pairs)
    if len(explanation.names) > _MAX_CLASSES_FOR_ALL_PAIRS:
        pairs = [pair for pair in pairs if pair[0] in explanation.members][:_MAX_PAIRS]
    rows = [
        [
            *(clip(explanation.names[i], 40) for i in pair),
            *(f"{degree:.3f}" for degree in explanation.degrees(*pair)),
            _RELATIONS[explanation.relation_of(*pair)],
        ]
        for pair in pairs
    ]
    part = f": {len(pairs):,} of {total:,} pairs, from the set down" * (len(pairs) < total)
    header = ["first", "second", *(name.replace("_", "\n") for name in DEGREES), "relation"]
    return Table("Quadruples" + part, rows, header)
