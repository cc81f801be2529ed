"""What is ambiguous or faulty in a text file is named, and never guessed at."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cautious.errors import InputError
from cautious.io import lines
from cautious.io.files import find_files
from cautious.io.options import TextOptions
from cautious.io.reading import open_table
from cautious.training.reading import read_training
from tests.support.files import read_rows, write


@pytest.fixture
def train(tmp_path):
    def train(text, label="y", **options):
        return read_training(write(tmp_path / "t.csv", text), label, text=TextOptions(**options))

    return train


def read_cells(path, **options):
    """Each row's cells, or its error."""
    rows = read_rows(path, **options)
    return [row if isinstance(row, str) else list(row.values()) for row in rows]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("1.5,2,a\n2.5,3,b\n3.5,1,a\n", "y"),
        ("1.5,2,a\n2.5,3,b\n3.5,1,a\n", "a"),
        ("1.5,2,a\n2.5,3,b\n3.5,1,a\n", "column_2"),
        ("1.5,2,\n2.5,3,b\n3.5,1,a\n", "column_2"),
        ("red,big,a\nblue,big,b\nred,small,a\n", "y"),
    ],
)
def test_a_file_with_no_header_says_so(train, text, label):
    with pytest.raises(InputError, match=r"t\.csv seems to have no header.*--no-header.*column_2"):
        train(text, label)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,a\n2.5,3,b\n3.5,1,a\n",
        "1,5;2;a\n2,5;3;b\n3,5;1;a\n",
        "1,5 2,0 a\n2,5 3,0 b\n3,5 1,0 a\n",
        " 1.5   2 a\n 2.5\t3 b \n 3.5   1 a\n",
        "1.5\t2\ta\n2.5\t\t3\tb\n3.5\t1\ta\n",
        "# x, z, y\n\n1.5,2,a\n2.5,3,b\n3.5,1,a\n",
    ],
)
def test_no_header(train, text):
    data = train(text, "column_2", no_header=True)
    assert data.schema.names == ["column_0", "column_1"]
    assert data.rows.values.tolist() == [[1.5, 2], [2.5, 3], [3.5, 1]]


def test_empty_cells_between_tabs_keep_their_place(train):
    text = "1\t\t2\tNew York\n" + "1\t3\t2\tOslo\n" * 8 + "\t3\t2\tOslo\n"
    data = train(text, "column_3", no_header=True)
    assert_array_equal(data.rows.values[[0, -1]], [[1, np.nan, 2], [np.nan, 3, 2]])


def test_a_ragged_first_line_is_no_title(train):
    data = train("1.5,2\n" + "2.5,3,b\n3.5,1,a\n" * 3, "column_2", no_header=True)
    assert "line 1 has 2 cells in place of 3" in data.warnings[-1]


@pytest.mark.parametrize(("header", "label"), [("0,1,2", "2"), ("400.5,401.0,y", "y")])
def test_numbers_can_be_names(train, header, label):
    assert train(f"{header}\n1.5,2,0\n2.5,3,1\n", label).rows.values.tolist() == [
        [1.5, 2],
        [2.5, 3],
    ]


def test_a_label_with_no_name_in_the_header(train):
    text = ";;; comment\n\nx,z\n\nsky,1.5,2\ngrass,2.5,3\nsky,3.5,1\n"
    with pytest.raises(InputError, match="pass --label column_0"):
        train(text)
    data = train(text, "column_0")
    assert (data.schema.names, data.classes.tolist()) == (["x", "z"], ["grass", "sky"])


def test_unquoted_decimal_commas_do_not_shift_the_cells(train):
    with pytest.raises(InputError, match="line 2 has 3 cells in place of 2"):
        train("x,y\n" + "".join(f"{n},5,a\n" for n in range(5, 11)))


def test_data_above_the_header_is_not_dropped(train):
    text = "1.5,2,a\n2.5,3,b\n3.5,1,a\nx,z,y\n4.5,2,a\n5.5,3,b\n"
    with pytest.raises(InputError, match="above its header on line 4.*--skip-rows 3"):
        train(text)
    assert train(text, skip_rows=3).rows.values.tolist() == [[4.5, 2], [5.5, 3]]


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [("x;y\n1.234;a\n2.500;b\n", 1.234, 1234), ('x,y\n"1,234",a\n"2,500",b\n', 1234, 1.234)],
)
def test_an_ambiguous_number_asks_for_the_decimal_mark(train, text, as_point, as_comma):
    with pytest.raises(InputError, match=r"t\.csv.*column 'x': '1.234'.*--decimal"):
        train(text)
    assert train(text, decimal=".").rows.values[0, 0] == as_point
    assert train(text, decimal=",").rows.values[0, 0] == as_comma


@pytest.mark.parametrize(("other", "value"), [("0,5", 1234), ("0.5", 1.234)])
def test_another_column_can_settle_the_decimal_mark(train, other, value):
    assert train(f"x;z;y\n1.234;{other};a\n2.500;1;b\n").rows.values[0].tolist() == [value, 0.5]


def test_options_settle_the_delimiter_and_the_encoding(train):
    text = "x:y\n1.5:кот\n2.5:пёс\n".encode("cp1251")
    assert train(text, delimiter=":", encoding="cp1251").classes.tolist() == ["кот", "пёс"]
    assert "is not UTF-8" in train(text, delimiter=":").warnings[0]
    with pytest.raises(InputError, match=r"t\.csv cannot be decoded"):
        train(text, delimiter=":", encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "::"}, {"decimal": ";"}, {"skip_rows": -1}, {"encoding": "rot13"}],
)
def test_bad_options(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        TextOptions(**options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('1,"open,a\n2,x,b\n3,"y",c\n', ["line 2 has a quote", ["2", "x", "b"], ["3", "y", "c"]]),
        ('1,",a\n2,x,b\n3,y,c"\n', ["line 2 has a quote", ["2", "x", "b"], ["3", "y", 'c"']]),
        ('1,"Hello\nyou, all"\n2,x,b\n', ["line 2 has 2 cells", ["2", "x", "b"]]),
        ('1,5" pipe,a\n2,x,"cut', [["1", '5" pipe', "a"], "line 3 has a quote"]),
        (
            '1,"two\nlines",a\n2,b\n3,x,c',
            [["1", "two\nlines", "a"], "line 4 has 2", ["3", "x", "c"]],
        ),
        ("-,,---\n1,x,a\n", ["the row under the header", ["1", "x", "a"]]),
        ("1,x,a\nn,t,y\n2,x,b\n", [["1", "x", "a"], "the row repeats", ["2", "x", "b"]]),
        ("1,x,a\n2,x,b\nTotal,,\n", [["1", "x", "a"], ["2", "x", "b"], "the last row begins"]),
        ("1,x,a\n1,5,x,\n2,x,b\n", [["1", "x", "a"], "line 3 has 4", ["2", "x", "b"]]),
    ],
)
def test_a_faulty_line_costs_only_itself(tmp_path, body, expected):
    rows = read_cells(write(tmp_path / "t.csv", "n,t,y\n" + body))
    assert [row[: len(want)] for row, want in zip(rows, expected, strict=True)] == expected


CELLS = st.lists(
    st.sampled_from(["a", "é", "7", " ", ",", ";", "\t", '"', "\\", "\n", "\r\n", "\r", "# ", "|"]),
    max_size=6,
).map("".join)
TABLES = st.integers(1, 3).flatmap(
    lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=1, max_size=12)
)


def read_back(folder, text, names, block_bytes):
    (file,) = find_files(write(folder / "t.csv", text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        with open_table(file, TextOptions(), names) as table:
            batches = list(table.batches(range(len(names))))
    assert table.names == names and not any(batch.errors for batch in batches)
    return [list(row.values()) for batch in batches for row in batch.table.to_pylist()]


@settings(max_examples=400)
@given(
    TABLES,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([3, 40, 10_000]),
)
def test_whatever_csv_writer_writes_comes_back(tmp_path_factory, cells, sign, quoting, block_bytes):
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    names = ["id", "body", "note", "more"][: len(rows[0])]
    csv.writer(text := io.StringIO(), delimiter=sign, quoting=quoting).writerows([names, *rows])
    assert read_back(tmp_path_factory.getbasetemp(), text.getvalue(), names, block_bytes) == rows


@settings(max_examples=200)
@given(TABLES, st.sampled_from([3, 40, 10_000]))
def test_whatever_spark_writes_comes_back(tmp_path_factory, cells, block_bytes):
    def written(cell):
        escaped = cell.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if set(cell) & set(',"\r\n') else cell

    cells = [['C:\\a, "b"'] * len(cells[0]), *cells]  # with no quote at all, it is RFC 4180
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    names = ["id", "body", "note", "more"][: len(rows[0])]
    text = "".join(",".join(map(written, row)) + "\n" for row in [names, *rows])
    assert read_back(tmp_path_factory.getbasetemp(), text, names, block_bytes) == rows


def test_mails_of_two_lines_stay_one_row_each(tmp_path):
    rows = [[str(n), f"Hello, team\nI was charged {n} times, thanks"] for n in range(2000)]
    csv.writer(text := io.StringIO()).writerows([["id", "body"], *rows, ["ragged"]])
    assert read_cells(write(tmp_path / "t.csv", text.getvalue()))[:-1] == rows


def test_a_cell_of_many_lines_above_the_limit_is_named(tmp_path):
    text = 'n,t\n1,a\n2,"' + ("word " * 200 + "\n") * 13_000 + '"\n'
    with pytest.raises(InputError, match="cell of more than 4,000,000 characters from line 3"):
        read_cells(write(tmp_path / "t.csv", text), delimiter=",")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("cp1252", words) for words in ["Genève", "naïve|España", "£12|don’t", "Malmö|Tromsø"]),
        ("cp1250", "Łódź|Kraków|Gdańsk|Poznań"),
        ("iso8859-2", "Proszę o zwrot pieniędzy|Nie mogę się zalogować|Przesyłka nie dotarła"),
        ("cp1251", "Москва|Казань|Самара"),
        ("koi8-r", "Прошу вернуть деньги|Не могу войти"),
        ("cp1253", "Αθήνα|Πάτρα|Θεσσαλονίκη"),
        ("shift_jis", "東京|返金をお願いします"),
        ("utf-8", '<meta charset="iso-8859-1">é'),
    ],
)
def test_the_encoding_is_found_from_a_few_words_among_numbers(tmp_path, encoding, words):
    towns = ["London"] * 300 + words.split("|")
    text = "amount,town\n" + "".join(f"{n}.5,{town}\n" for n, town in enumerate(towns))
    rows = read_cells(write(tmp_path / "t.csv", text.encode(encoding)))
    assert [town for _, town in rows] == towns


def test_utf8_with_a_stray_byte_is_not_garbled(train):
    with pytest.raises(InputError, match="cannot be decoded"):
        train("x,y\n1,é\n2,ü\n".encode() + b"3,\xe9\n4,a\n")


def test_windows_1252_that_shows_late(train, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    data = train(("x,y\n" + "1.5,a\n" * 100 + "2.5,€ é\n").encode("cp1252"))
    assert data.classes.tolist() == ["a", "€ é"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_length", [7, 8, 9, 1000])
def test_line_ends_inside_a_cell_are_kept(tmp_path, monkeypatch, ending, block_length):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_length)
    notes = ["a\r\nb", "plain", "c\nd", "e\rf", "last"]
    text = ending.join(["n,note", *(f'{n},"{note}"' for n, note in enumerate(notes)), "5", ""])
    *rows, fault = read_cells(write(tmp_path / "t.csv", text), delimiter=",")
    assert [note for _, note in rows] == notes
    assert fault == "line 10 has 1 cell in place of 2: '5'"
