import numpy as np
import pandas as pd
import pytest

from cautious.decisions.costs import CostTable
from cautious.errors import InputError
from cautious.io.locations import Location

CLASSES = np.array(["fraud", "ok"], dtype=object)
FRAME = pd.DataFrame(
    {"pay": [0, 1000], "block": [12.5, 0], "review": [4, 4]},
    index=pd.Index(["ok", "fraud"], name="truth"),
)
MATRIX = [[1000, 0, 4], [0, 12.5, 4]]


def read(folder, text, classes=CLASSES, encoding="utf-8"):
    (folder / "costs.csv").write_text(text, encoding=encoding, newline="")
    return CostTable.read(Location.parse(folder / "costs.csv"), classes)


@pytest.mark.slow
def test_each_row_gets_the_action_of_least_expected_cost():
    fraud = np.array([0.001, 0.004, 0.01, 0.5, 0.9])
    costs = CostTable.of(FRAME, CLASSES)
    chosen, expected = costs.choose(np.column_stack([fraud, 1 - fraud]))
    actions = costs.actions[chosen]
    assert actions.tolist() == ["pay", "pay", "review", "review", "block"]  # the second is a tie
    assert expected == pytest.approx([1, 4, 4, 4, 1.25])
    realised = costs.realised(np.array([0, 1, -1, -2]), np.array([0, 1, 2, 2]))
    np.testing.assert_array_equal(realised, [1000, 12.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("truth,pay,block,review\nok,0,12.5,4\nfraud,1000,0,4\n", "utf-8"),
        (",pay,block,review\nfraud,1000,0,4\nok,0,12.5,4\nretired,1,1,x\n", "utf-8"),
        ("truth;pay;block;review\r\nok;0;12,5;4\r\nfraud;1.000;0;4\r\n", "utf-8-sig"),
        (
            'truth\tpay\tblock\treview\r\nOK \t$0\t$12.50\t$4\r\nFraud\t"$1,000.00"\t$0\t$4\r\n',
            "utf-16",
        ),
    ],
)
def test_a_file_gives_the_same_costs_however_it_was_saved(tmp_path, text, encoding):
    costs = read(tmp_path, text, encoding=encoding)
    assert costs.actions.tolist() == ["pay", "block", "review"]
    assert costs.costs.tolist() == MATRIX


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.rename_axis(None), FRAME.reset_index(), FRAME.reset_index().set_axis([7, 3])],
)
def test_parquet_from_pandas_names_the_classes_in_its_index_or_first_column(tmp_path, frame):
    frame.to_parquet(tmp_path / "costs.parquet")
    costs = CostTable.read(Location.parse(tmp_path / "costs.parquet"), CLASSES)
    assert costs.costs.tolist() == MATRIX


@pytest.mark.parametrize("classes", [[0, 1], [False, True], [0.0, 1.0]])
@pytest.mark.parametrize("more", [{}, {"review": [2, 2]}])
def test_classes_that_are_no_text_match_as_labels_do(tmp_path, classes, more):
    frame = pd.DataFrame({0: [9, 0], 1: [0, 5], **more}, index=classes[::-1])
    expected = frame.iloc[::-1].to_numpy().tolist()
    assert CostTable.of(frame, np.array(classes)).costs.tolist() == expected
    assert CostTable.of(frame, np.array(classes)).actions.tolist() == [0, 1, *more]
    for name in (None, "truth"):
        text = frame.rename_axis(name).to_csv()
        assert read(tmp_path, text, np.array(classes)).costs.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truth,pay\nok,0\nfruad,9\n", "no row for the class 'fraud'.*no class 'fruad'"),
        ("truth,pay\nok,0\nfraud,high\n", "'high' for the class 'fraud' and the action 'pay'"),
        ("truth,pay,block\nok,0,\nfraud,9,0\n", "nothing for the class 'ok'"),
        ("truth,pay\nok,0\nfraud,inf\n", "finite"),
        ("truth,pay\nok,0\nfraud,9\nok,1\n", "several rows for the class 'ok'"),
        ("truth,pay,pay\nok,0,1\nfraud,9,0\n", "'pay'"),
        ("truth\nok\nfraud\n", "no action"),
        ("truth,pay\n", "no rows"),
        ("", "costs.csv"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_bad_frame_is_refused_with_the_cause():
    with pytest.raises(InputError, match="'high' for the class 'fraud'"):
        CostTable.of(FRAME.assign(pay=[0, "high"]), CLASSES)
    with pytest.raises(InputError, match="DataFrame"):
        CostTable.of(MATRIX, CLASSES)
