import itertools
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

from cautious.columns.wording import clip_apart
from cautious.preorder.levels import best_classes
from cautious.report.drawing import draw_preorder

SVG = "{http://www.w3.org/2000/svg}"


def closure(relation):
    relation = relation | np.eye(len(relation), dtype=bool)
    for middle in range(len(relation)):
        relation |= relation[:, [middle]] & relation[[middle], :]
    return relation


def from_edges(size, edges):
    relation = np.zeros((size, size), dtype=bool)
    for better, worse in edges:
        relation[better, worse] = True
    return closure(relation)


def random_preorder(rng):
    size = rng.integers(2, 12)
    ranks = rng.integers(0, size, size)
    return closure((ranks[:, None] <= ranks) & (rng.random((size, size)) < rng.uniform(0.1, 0.9)))


def parts(drawing, kind):
    return ElementTree.fromstring(drawing).findall(f"*[@class='{kind}']")


def titles(drawing, kind):
    return sorted(part.find(SVG + "title").text for part in parts(drawing, kind))


def test_the_papers_example_is_drawn_as_in_the_paper():
    relation = from_edges(5, [(0, 2), (1, 2), (2, 3), (3, 4), (4, 3)])
    drawing = draw_preorder(relation, list("12345"))
    assert titles(drawing, "preferred") == ["1 ≻ 3", "2 ≻ 3", "3 ≻ 4", "3 ≻ 5"]
    assert titles(drawing, "indifferent") == ["4 ∼ 5"]
    assert titles(drawing, "undominated") == ["1", "2"]


@pytest.mark.parametrize("seed", range(40))
def test_the_edges_give_back_the_preorder_and_no_arrow_skips_a_class(seed):
    relation = random_preorder(np.random.default_rng(seed))
    strict = relation & ~relation.T
    drawing = draw_preorder(relation, [str(i) for i in range(len(relation))])
    edges = []
    for title in titles(drawing, "preferred"):
        betters, worses = (list(map(int, end.split(", "))) for end in title.split(" ≻ "))
        edges += [(i, j) for i in betters for j in worses]
    assert not any((strict[i] & strict[:, j]).any() for i, j in edges)
    for title in titles(drawing, "indifferent"):
        i, j = map(int, title.split(" ∼ "))
        edges += [(i, j), (j, i)]
    assert (from_edges(len(relation), edges) == relation).all()


@pytest.mark.parametrize("seed", range(20))
def test_boxes_lie_inside_the_picture_and_apart(seed):
    relation = random_preorder(np.random.default_rng(seed))
    drawing = draw_preorder(relation, ["x" * (3 * i + 1) for i in range(len(relation))])
    left, top, width, height = map(float, ElementTree.fromstring(drawing).get("viewBox").split())
    boxes = [
        [float(part.find(SVG + "rect").get(name)) for name in ("x", "y", "width", "height")]
        for part in parts(drawing, "dominated") + parts(drawing, "undominated")
    ]
    assert len(boxes) == len(relation)
    for at, (x, y, w, h) in enumerate(boxes):
        assert left <= x <= left + width - w and top <= y <= top + height - h
        for x2, y2, w2, h2 in boxes[:at]:
            assert x + w < x2 or x2 + w2 < x or y + h < y2 or y2 + h2 < y


def test_markup_and_control_characters_in_names_leave_valid_xml():
    names = ['</text><script>alert("x")</script>', "a & b ]]>", "bell\x07\x00"]
    root = ElementTree.fromstring(draw_preorder(from_edges(3, [(0, 1), (1, 2)]), names, 60))
    assert [text.text for text in root.iter(SVG + "text")] == [*names[:2], "bell\ufffd\ufffd"]
    assert not list(root.iter(SVG + "script"))


@pytest.mark.parametrize("seed", range(20))
def test_a_cut_drawing_keeps_every_class_above_those_it_shows(seed):
    rng = np.random.default_rng(seed)
    relation = random_preorder(rng)
    shown = best_classes(relation, rng.random(len(relation)), limit=4, levels=3)
    above = np.flatnonzero((relation & ~relation.T)[:, shown].any(axis=1))
    assert 1 <= len(shown) <= 4 and set(above) <= set(shown)


def test_shortened_names_keep_the_part_that_tells_them_apart():
    names = [
        "card_payment_fee_charged",
        "card_payment_not_recognised",
        "exchange_rate_query",
        "pin",
    ]
    drawing = draw_preorder(np.eye(4, dtype=bool), names, letters=12)
    texts = [text.text for text in ElementTree.fromstring(drawing).iter(SVG + "text")]
    assert texts == ["car…fee_cha…", "car…not_rec…", "exchange_ra…", "pin"]


@pytest.mark.parametrize("length", [8, 12, 30])
def test_no_two_shortened_names_read_alike(length):
    parts = ["north", "south"], ["x" * 40], ["a\n", "a\t", "b"], ["y" * 40], ["1", "2", ""]
    names = ["_".join(words) for words in itertools.product(*parts)]
    texts = clip_apart(names, length)
    assert len(set(texts)) == len(names) and max(map(len, texts)) <= length
