"""The table of classes, and the labels that pass through it."""

import pyarrow as pa
import pytest

from cautious.columns.class_table import NO_TABLE, ClassTable
from cautious.columns.labels import class_codes, settle_labels
from cautious.errors import InputError
from cautious.metrics import UNKNOWN, UNLABELLED


@pytest.fixture
def table_of(tmp_path):
    def read(text):
        (tmp_path / "classes.csv").write_text(text.replace(" | ", "\n") + "\n", encoding="utf-8")
        return ClassTable.read(str(tmp_path / "classes.csv"))

    return read


def settled(labels, table=NO_TABLE):
    classes, codes, _ = settle_labels(pa.array(labels), "label", table)
    return [classes[code].as_py() if code >= 0 else None for code in codes]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Bug.", "bug ", "BUG", "bug", "idea"], ["bug"] * 4 + ["idea"]),
        (["on hold", "On  hold", "on\xa0hold", "on hold"], ["on hold"] * 4),
        (["fee,delay", "delay, fee", "fee,delay", "fee"], ["fee,delay"] * 3 + ["fee"]),
        (["a", "NULL", "nan", "N/A", "?", "NA", "None"], ["a", *[None] * 4, "NA", "None"]),
        (["1.1", "1.10", "01", "1", "1,2", "2,1"], ["1.1", "1.10", "01", "1", "1,2", "2,1"]),
        (list("abcdefghijABCDEFGHIJ"), list("abcdefghijABCDEFGHIJ")),
    ],
)
def test_training_labels_give_the_classes_of_the_clean_file(labels, expected):
    assert settled(labels) == expected


def test_the_table_keeps_apart_what_it_lists(table_of):
    labels = ["AA", "Aa", "N/A", "b", "B", "b"]
    assert settled(labels, table_of("class | AA | Aa | N/A")) == ["AA", "Aa", "N/A", *"bbb"]


def test_later_labels_match_as_training_labels_do():
    labels = pa.array(["ON HOLD", "onhold", "delay;fee", "NULL", "", "new"])
    codes = class_codes(labels, pa.array(["fee,delay", "on hold"]))
    assert codes.tolist() == [1, 1, 0, UNLABELLED, UNLABELLED, UNKNOWN]


def test_a_model_that_has_two_spellings_as_classes_keeps_them_apart():
    codes = class_codes(pa.array(["dog", "Dog", "DOG", "NULL"]), pa.array(["Dog", "NULL", "dog"]))
    assert codes.tolist() == [2, 0, UNKNOWN, 1]


def test_training_labels_take_the_name_at_the_end_of_a_chain(table_of):
    table = table_of("class,same_as | samba,CIFS | cifs,smb | 3,2 | 4,many")
    assert settled(["Samba", "cifs", "cifs", "smb", "nfs"], table) == ["smb"] * 4 + ["nfs"]
    assert settled(["cifs", "nfs"], table) == ["smb", "nfs"]
    assert settled([1, 2, 3], table) == [1, 2, 2]
    assert settled([1, 4], table) == ["1", "many"]


@pytest.mark.parametrize(
    ("classes", "code", "renamed"),
    [
        (["cifs", "nfs"], 0, ["smb", "nfs"]),
        (["nfs", "smb"], 1, ["nfs", "smb"]),
        (["cifs", "nfs", "smb"], 2, ["cifs", "nfs", "smb"]),
    ],
)
def test_both_names_find_the_class_whichever_the_model_knows(table_of, classes, code, renamed):
    table, classes = table_of("class,same_as | cifs,smb"), pa.array(classes)
    codes = class_codes(pa.array(["cifs", "SMB", "ext4"]), classes, None, table)
    assert codes.tolist() == [code, code, UNKNOWN]
    assert table.renamed(classes).to_pylist() == renamed


def test_groups_and_ranks_follow_a_rename(table_of):
    table = table_of("Class;Same_as;Group;Rank | 1;;low;10 | 3;;;2,5 | 9;2;low;5")
    classes = pa.array([1, 2, 3, 4])
    names, codes = table.groups(classes)
    assert names[codes].tolist() == ["low", "low", "3", "4"]
    assert table.grades(classes).tolist() == [2, 1, 0]
    assert table.order(classes).tolist() == [2, 1, 0, 3]


def test_a_newer_table_keeps_what_it_is_silent_on(table_of):
    older = table_of("class,same_as,group,rank | a,b,, | b,,x,1 | c,,y,2 | d,e,,")
    table = older.updated(table_of("class,same_as,group | b,f,z | e,d,"))
    assert table.current_names(pa.array(list("abcde"))).to_pylist() == list("ffcdd")
    assert table.groups(pa.array(["b", "c"])).names.tolist() == ["c", "z"]
    assert table.grades(pa.array(["c", "f"])).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class,same_as | x,a | a,b | b,c | c,A", r"cycle in same_as, in rows 2 \('a'\), 3.* 4 "),
        ("class,group | a,x | b,x | a,y", r"'a' in two groups, 'x', 'y', in rows 1 .* and 3 "),
        ("class,same_as,group | a,b,x | b,,y", r"'b' in two groups.* rows 1 \('a'\) and 2 "),
        ("class,rank | a,1 | b,2 | c,1.0", r"equal ranks, 1, in rows 1 \('a'\) and 3 \('c'\)"),
        ("class,same_as | a,b | a,c", "more than one same_as, in rows 1 .* and 2 "),
        ("class,rank | a,1 | b,high", r"the rank 'high' in row 2 \('b'\)"),
        ("class,group | a,x | ,y", "no class in row 2"),
        ("label,group | a,x | b,y", "no column 'class'"),
    ],
)
def test_a_table_that_contradicts_itself_is_refused(table_of, text, message):
    with pytest.raises(InputError, match=message):
        table_of(text)
