"""Workbooks as people leave them."""

import csv
import datetime

import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from cautious.errors import InputError
from cautious.io.options import TextOptions
from cautious.io.spreadsheet import write_csv
from cautious.training.reading import read_training
from tests.support.files import (
    read_for_scoring,
    read_rows,
    sample,
    sample_values,
    write,
    write_workbook,
)
from tests.support.workbooks import write_ods, write_xls, write_xlsb
from tests.training.test_reading import review_table

ROWS = [["x", "y"], [0.5, "a"], [1.5, "b"]]


def test_cells_keep_their_values(tmp_path):
    day, moment = datetime.date(2026, 1, 5), datetime.datetime(2026, 1, 5, 7, 30)
    cells = [1.234567890123e-12, 1.234, 12, "007", True, day, moment, 'a\t"b"\nc']
    path = write_workbook(tmp_path / "a", S=[["n", "cell"], *enumerate(cells)])
    expected = [
        "1.234567890123e-12",
        "1.234",
        "12",
        "007",
        "True",
        str(day),
        str(moment),
        cells[-1],
    ]
    assert [row["cell"] for row in read_rows(path)] == expected


@pytest.mark.parametrize("options", [{}, {"skip_rows": 4}, {"decimal": ",", "delimiter": ";"}])
def test_titles_margins_and_totals(tmp_path, options):
    rows = [["Sales in May"], [], *ROWS, [], [1.234, "a"], ["Total", None]]
    path = write_workbook(tmp_path / "a", corner=(2, 1), S=rows)
    data = read_training(path, "y", text=TextOptions(**options))
    assert (data.rows.values.ravel().tolist(), data.n_rejected) == ([0.5, 1.5, 1.234], 1)


def test_numbers_typed_as_text_have_a_decimal_mark_of_their_own(tmp_path):
    rows = [["stored", "typed", "y"], [1.234, "0,5", "a"], [2, "1.234,5", "b"]]
    data = read_training(write_workbook(tmp_path / "a", S=rows), "y")
    assert data.rows.values.tolist() == [[1.234, 0.5], [2, 1234.5]]


def test_sheets(tmp_path):
    path = write_workbook(tmp_path / "a", Cover=[["Sales"]], May=ROWS, June=[*ROWS, [2.5, "c"]])

    def train(sheet):
        return read_training(path, "y", text=TextOptions(sheet=sheet))

    with pytest.raises(InputError, match="like those of the sheet 'May' on 'June'.*--sheet"):
        train(None)
    assert [len(train(sheet).codes) for sheet in ("june", "3", 2)] == [3, 3, 2]
    assert not train("May").warnings
    with pytest.raises(InputError, match="no sheet 'July'.*'Cover', 'May', 'June'"):
        train("July")


def test_sheets_of_other_kinds_are_only_named(tmp_path):
    sheets = {"Cover": [["Sales"]], "May": ROWS, "June": ROWS[:1], "Sums": [["y", "n"], ["a", 1]]}
    data = read_training(write_workbook(tmp_path / "a", **sheets), "y")
    assert "only the sheet 'May' is read, and not 'Cover', 'June', 'Sums'" in data.warnings[0]


def edited(path, edit, corner=(0, 0), rows=ROWS):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows, corner[0]):
            sheet.write_row(number, corner[1], row)
        edit(book, sheet)
    return path


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_cell_holds_for_all_its_rows(tmp_path, top, left):
    def merge(book, sheet):
        sheet.merge_range(top, left, top, left + 1, "Sales")
        sheet.merge_range(top + 2, left + 1, top + 4, left + 1, "north")
        sheet.merge_range(top + 6, left + 1, top + 7, left + 1, "south")

    rows = [[], ["n", "region"], *([n] for n in range(7))]
    found = read_rows(edited(tmp_path / "a", merge, (top, left), rows))
    assert [row["region"] for row in found] == [*["north"] * 3, "", "south", "south", ""]


@pytest.mark.parametrize("corner", ["CL1048576", "XFD1048576", "XFD3000"])
def test_a_stray_cell_far_from_the_table(tmp_path, corner):
    path = edited(tmp_path / "a", lambda book, sheet: sheet.write(corner, " "))
    assert read_rows(path) == [{"x": "0.5", "y": "a"}, {"x": "1.5", "y": "b"}]
    with pytest.raises(InputError, match="10,000,000 empty ones, which is the limit"):
        read_rows(edited(path, lambda book, sheet: sheet.write(corner, "x")))


@pytest.mark.parametrize("number", [1e12, -1e20])
def test_a_duration_out_of_range_costs_only_its_row(tmp_path, number):
    def spoil(book, sheet):
        sheet.write(1, 0, number, book.add_format({"num_format": "[h]:mm"}))

    bad, good = read_rows(edited(tmp_path / "a", spoil, rows=[*ROWS, *ROWS[2:] * 3]))[:2]
    assert "line 2" in bad and "out of range" in bad and good == {"x": "1.5", "y": "b"}


@pytest.mark.parametrize("write_book", [write_xls, write_xlsb, write_ods])
def test_other_kinds_of_workbook(tmp_path, write_book):
    write_book(tmp_path / "a", [["x", "y"], [0.5, "café"], [2, "007"]])
    assert read_rows(tmp_path / "a") == [{"x": "0.5", "y": "café"}, {"x": "2", "y": "007"}]


def test_a_review_file_saved_from_excel_trains(tmp_path):
    def as_excel_takes_it(cell):
        try:
            return float(cell)
        except ValueError:
            return {"true": True, "false": False}.get(cell, cell or None)

    frame = sample(100).drop(columns="joined").replace({"label": {"NA": "=NA"}})
    old, new = frame[:40], frame[40:]
    with open(tmp_path / "_review.csv", "wb") as sink:
        write_csv([review_table(new, new["label"].where(new.index < 90).array)], sink)
    with open(tmp_path / "_review.csv", encoding="utf-8-sig", newline="") as source:
        rows = [list(map(as_excel_takes_it, row)) for row in csv.reader(source)]
    write_workbook(tmp_path / "review.xlsx", review=rows)
    write_workbook(tmp_path / "a.xlsx", Notes=[["See the next sheet"]], Data=old)
    write(tmp_path / "~$review.xlsx", b"\0")

    data = read_training(tmp_path, "label", id="id", text=TextOptions(sheet="Data"))
    both = pd.concat([old, new[:50]])
    assert_array_equal(data.rows.values, sample_values(both))
    assert data.classes[data.codes].tolist() == both["label"].tolist()


def test_merged_cells_train_and_score_as_the_plain_table(tmp_path):
    regions = ["north"] * 3 + ["export"] * 2 + ["south"] * 4
    rows = [["region", "amount", "y"], *([r, n + 0.5, r[0]] for n, r in enumerate(regions))]
    trained = read_training(write_workbook(tmp_path / "plain", S=rows), "y")

    def merge(book, sheet):
        for first, last in ((1, 3), (4, 5), (6, 9)):
            sheet.merge_range(first, 0, last, 0, rows[first][0])

    merged = edited(tmp_path / "merged", merge, rows=rows)
    assert_array_equal(read_training(merged, "y").rows.values, trained.rows.values)
    assert_array_equal(read_for_scoring(merged, trained).values, trained.rows.values)
