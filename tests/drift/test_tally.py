import json
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from cautious.columns.encoding import encode_frame
from cautious.drift.reference import MAX_POINTS
from cautious.drift.samples import keep_rejections, pick_rejections
from cautious.drift.tally import merge_tallies
from cautious.metrics import MIXED
from tests.support.report_nights import LENGTH, fit, make_rows, tally


@pytest.fixture(scope="module")
def model():
    return fit(make_rows(40, seed=1))


@pytest.fixture(scope="module")
def night():
    rows = make_rows(9000, seed=2)
    rows.loc[::7, [LENGTH, "width"]] += np.random.default_rng(0).normal(0, 15, (1286, 2))
    return rows


def test_a_tally_is_the_same_however_the_night_is_cut_and_merged(model, night):
    cuts = [0, 0, 1, 700, 701, 5000, 9000]
    pieces = [tally(model, night[a:b], a) for a, b in zip(cuts, cuts[1:], strict=False)]
    stored = [json.loads(json.dumps(piece, allow_nan=False)) for piece in pieces]
    whole = tally(model, night)
    assert reduce(merge_tallies, stored) == whole
    assert reduce(merge_tallies, [stored[i] for i in (4, 0, 5, 2, 1, 3)]) == whole


def test_a_tally_stops_growing_and_late_pieces_send_little(model, night):
    few, many = (len(json.dumps(tally(model, rows))) for rows in (night[:MAX_POINTS], night))
    assert many < 1.02 * few
    assert len(json.dumps(tally(model, night, first_row=10**8))) < many / 20


def test_pairs_are_counted_as_a_plain_loop_counts_them(model, night):
    decisions = model.decide(encode_frame(model.schema, night))
    overlap, thin = np.zeros((2, 3), dtype=int)
    for members, relation in zip(decisions.sets, decisions.relation, strict=True):
        for pair, (i, j) in enumerate(model.pairs):
            if members[i] and members[j]:
                (overlap if relation[i, j] and relation[j, i] else thin)[pair] += 1
    sums = tally(model, night)["sums"]
    assert (decisions.reason == MIXED).any() and overlap.any() and thin.any()
    assert (sums["overlap"], sums["thin"]) == (overlap.tolist(), thin.tolist())


def test_detail_sets_draws_the_same_rows_and_says_what_it_could_not_split(model, night):
    lean, full = (tally(model, night, detail=detail) for detail in ("sets", "preorder"))
    drawn = [[(row["row_id"], row["relation"]) for row in t["samples"]] for t in (lean, full)]
    assert drawn[0] == drawn[1] and len(drawn[0]) == 6
    assert lean["sums"]["unsplit"] == [full["sums"]["reasons"][MIXED]]


def test_rejections_keep_exact_counts_for_a_bounded_number_of_causes():
    rows = np.arange(3000)
    errors = [f"column 'c{row % 300:03}': '{row}' is not a number" for row in rows]
    table = pa.table(
        {"row_id": rows, "source_file": ["f"] * 3000, "source_row": rows, "error": errors}
    )
    kept = keep_rejections(pick_rejections(table[1234:]) + pick_rejections(table[:1234]))
    assert [(row["row_id"], row["count"]) for row in kept] == [(row, 10) for row in range(50)]
