import numpy as np

from cautious.preorder.solving import most_probable_preorder
from cautious.review.explanation import Explanation
from cautious.review.explanation_tables import quadruple_table, verdict_table

FIRST = [0.8, 0.0, 0.1, 0.1]
SECOND = [0.0, 0.7, 0.2, 0.1]
THIN = [0.1, 0.0, 0.6, 0.3]
OVERLAP = [0.0, 0.1, 0.15, 0.75]


def sentences(quadruples, names="abc", weights=(1, 1), degrees=True):
    quadruples = np.array(quadruples)
    solved = most_probable_preorder(quadruples[None], weights)
    members = np.flatnonzero(solved.sets[0]).tolist()
    explanation = Explanation(
        list(names), members, solved.relation[0], quadruples if degrees else None, weights
    )
    return explanation.sentences()


def test_overlap_keeps_a_class_in_and_the_strongest_preference_puts_one_out():
    assert sentences([OVERLAP, [0.6, 0, 0.2, 0.2], FIRST]) == [
        "“b” is in: it overlaps with “a” here (aleatoric 0.75).",
        "“c” is out: “b” is preferred to it (preference 0.80).",
    ]


def test_degrees_are_turned_round_when_the_winner_comes_second_in_its_pair():
    assert sentences([SECOND, SECOND, THIN]) == [
        "“c” is in: the training data are too thin here to tell it from “b” (epistemic 0.60).",
        "“a” is out: “b” is preferred to it (preference 0.70).",
    ]


def test_a_larger_degree_that_lost_to_the_weights_is_named():
    assert sentences([THIN], "ab", weights=(0.01, 0.1)) == [
        "“b” is out: “a” is preferred to it (preference 0.10). The epistemic degree is 0.60, but "
        "it counts for less under the model's weights."
    ]


def test_a_larger_degree_that_lost_to_transitivity_is_named():
    assert sentences([FIRST, [0.4, 0, 0.5, 0.1], FIRST])[1] == (
        "“c” is out: “a” is preferred to it (preference 0.40). The epistemic degree is 0.50, but "
        "the other pairs overrule it."
    )


def test_the_preorder_alone_gives_sentences_without_degrees():
    assert sentences([FIRST], "ab", degrees=False) == ["“b” is out: “a” is preferred to it."]


def test_a_thousand_classes_fit_on_a_page():
    relation = np.triu(np.ones((1000, 1000), dtype=bool))
    quadruples = np.broadcast_to(FIRST, (499_500, 4))
    explanation = Explanation(list(map(str, range(1000))), [0], relation, quadruples, (1, 1))
    *sentences, [rest] = verdict_table(explanation).rows
    assert len(sentences) == 30 and rest == "And 969 more classes: 0 in, 969 out."
    assert "30 of 499,500 pairs" in quadruple_table(explanation).title
