from collections import Counter
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from cautious.columns.encoding import encode_frame
from cautious.decisions.decisions import Decisions
from cautious.drift.night import Night
from cautious.drift.reference import MAX_POINTS, reference_of
from cautious.drift.samples import keep_rejections, pick_rejections
from cautious.drift.tally import NightTally, merge_tallies
from cautious.metrics import EPISTEMIC, MIXED, UNLABELLED
from cautious.nights.measures import NightMeasures
from cautious.nights.summaries import Stamp, summary_row
from cautious.nights.totals import Totals
from cautious.nights.verdict import Verdict
from cautious.report.morning import Morning
from cautious.report.night import night_page
from cautious.storage.night_tables import NightTables
from tests.support.report_nights import LENGTH, fit, make_rows, tally, tally_of


@pytest.fixture(scope="module")
def model():
    return fit(make_rows(40, seed=1))


@pytest.fixture(scope="module")
def night():
    rows = make_rows(9000, seed=2)
    rows.loc[::7, [LENGTH, "width"]] += np.random.default_rng(0).normal(0, 15, (1286, 2))
    rows.loc[::9, "site"] = [f"new {row % 4}" for row in range(1000)]
    return rows


@pytest.mark.parametrize("start", [0, 30_000])
def test_a_tally_is_the_same_however_the_night_is_cut_and_merged(model, night, start):
    cuts = [0, 0, 1, 700, 701, 5000, 9000]
    pieces = [tally(model, night[a:b], start + a) for a, b in zip(cuts, cuts[1:], strict=False)]
    stored = [NightTally.model_validate_json(piece.model_dump_json()) for piece in pieces]
    whole = tally(model, night, start)
    assert len(whole.sample.new_levels["site"]) > 50
    for order in (range(6), (4, 0, 5, 2, 1, 3)):
        assert reduce(merge_tallies, [stored[i] for i in order]).model_dump() == whole.model_dump()


def test_a_tally_stops_growing_and_late_pieces_send_little(model, night):
    few, many = (len(tally(model, rows).model_dump_json()) for rows in (night[:MAX_POINTS], night))
    assert many < 1.02 * few
    assert len(tally(model, night, first_row=10**8).model_dump_json()) < many / 20


def test_pairs_are_counted_as_a_plain_loop_counts_them(model, night):
    decisions = model.decide(encode_frame(model.schema, night))
    indifferent, incomparable = Counter(), Counter()
    for members, relation in zip(decisions.sets, decisions.relation, strict=True):
        for i, j in model.pairs.tolist():
            if members[i] and members[j]:
                (indifferent if relation[i, j] and relation[j, i] else incomparable)[i, j] += 1
    pairs = tally(model, night).pairs
    assert (decisions.reason == MIXED).any() and indifferent and incomparable
    assert {(i, j): n for i, j, n in pairs.indifferent.commonest(3, 3)} == indifferent
    assert {(i, j): n for i, j, n in pairs.incomparable.commonest(3, 3)} == incomparable


def test_values_are_counted_as_numpy_counts_them(model, night):
    bins, ages = reference_of(model).features[3].bins, night.age.to_numpy()
    counts = np.histogram(night.age.dropna(), [-np.inf, *bins.cuts, np.inf])[0]
    assert bins.count(ages).tolist() == [*counts, night.age.isna().sum()]


def test_the_sample_comes_from_all_of_a_night(model, night):
    numbered = night.assign(width=np.arange(len(night)))
    drawn = tally(model, numbered).sample.rows(model.schema).values[:, 1]
    np.testing.assert_allclose(np.histogram(drawn, 3, (0, 9000))[0], MAX_POINTS / 3, rtol=0.1)


def test_a_thousand_classes_solve_no_preorder_and_leave_a_small_tally_and_page(model, night):
    n_rows, n_classes, rng = 2000, 1000, np.random.default_rng(0)
    profile = replace(model.profile, class_counts=np.ones(n_classes, dtype=int))
    wide = replace(model, classes=np.arange(n_classes), profile=profile, predictor=None)
    reason, first = rng.integers(4, size=n_rows), rng.integers(n_classes - 2, size=n_rows)
    sets = np.zeros((n_rows, n_classes), dtype=bool)
    sets[np.arange(n_rows)[:, None], first[:, None] + np.outer(reason > 0, range(3))] = True
    sets[np.flatnonzero(reason == EPISTEMIC)[:50]] = True
    degrees = rng.random((3, n_rows))
    decisions = Decisions(sets, sets / sets.sum(axis=1, keepdims=True), first, reason, *degrees)
    rows = encode_frame(model.schema, make_rows(n_rows, seed=2))
    assert len(tally_of(wide, rows, decisions, 10**8).model_dump_json()) < 40_000

    found = tally_of(wide, rows, decisions)
    stored = Night.of(wide, found, n_labelled=0, n_unknown_labels=0, source="", warnings=[])
    assert stored.facts.n_too_long == 50 and len(stored.model_dump_json()) < 30_000
    for sample in stored.facts.samples:
        assert sets[sample.row_id, sample.classes].all()
        assert (sample.relation is None) == (sample.reason == "mixed")
    classes, stamp = pa.array(wide.classes), Stamp("", "", None)
    table = pa.table(decisions.columns(classes))
    totals = Totals.of(table, np.full(n_rows, UNLABELLED), classes, None)
    summary = {**summary_row(totals.counts, 0), "drift": False, "drift_columns": []}
    tables = NightTables.of(summary, totals, classes, stamp, NightMeasures())
    page = night_page(Morning(stored, tables, Verdict()))
    assert len(page) < 300_000


def test_detail_sets_draws_the_same_rows_and_says_what_it_could_not_split(model, night):
    lean, full = (tally(model, night, detail=detail) for detail in ("sets", "preorder"))
    drawn = [[(row.row_id, row.relation) for row in t.samples] for t in (lean, full)]
    assert drawn[0] == drawn[1] and len(drawn[0]) == 6
    assert lean.pairs.n_unsplit == full.answers.reasons[MIXED]


def test_rejections_keep_exact_counts_for_a_bounded_number_of_causes():
    rows = np.arange(3000)
    errors = [f"column 'c{row % 300:03}': '{row}' is not a number" for row in rows]
    table = pa.table(
        {"row_id": rows, "source_file": ["f"] * 3000, "source_row": rows, "error": errors}
    )
    kept = keep_rejections(pick_rejections(table[1234:]) + pick_rejections(table[:1234]))
    assert [(row.row_id, row.count) for row in kept] == [(row, 10) for row in range(50)]
