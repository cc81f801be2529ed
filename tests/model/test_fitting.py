"""What the default model learns, and what its held-out figures say."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cautious import PreorderClassifier, u65, u65_scorer
from cautious._native.executor import in_process
from cautious.columns.rows import Rows
from cautious.columns.schema import Schema
from cautious.engines.settings import Settings
from cautious.errors import CautiousWarning, InputError
from cautious.metrics import expected_utility_sets
from cautious.model.fitting import Promises, fit_model
from cautious.model.held_out import BOOSTED, COMMONEST, folds_to_test
from cautious.sources import kernel_ridge
from cautious.sources.trees import sharded_boosting
from cautious.training import sampling
from cautious.training.copies import joined_groups
from cautious.training.training_set import TrainingSet
from tests.support.business import TEAMS, WORDS, clouds, coded, sentences
from tests.support.slow_solvers import blobs

pytestmark = pytest.mark.slow


def trained(
    X, y, groups=None, preset="auto", times=None, executor=in_process, validate=True, **promises
):
    classes, codes = np.unique(y, return_inverse=True)
    rows, schema = Rows(np.array(X)), Schema.of_array(X.shape[1])
    groups = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    table = TrainingSet(schema, rows, classes, codes, groups, times)
    return fit_model(table, Settings(preset), Promises(**promises), executor, validate)


def test_the_default_learns_what_a_line_cannot():
    train, test = (make_circles(300, noise=0.08, factor=0.5, random_state=seed) for seed in (0, 1))
    assert u65_scorer(PreorderClassifier().fit(*train), *test) > 0.97
    assert u65_scorer(PreorderClassifier.paper().fit(*train), *test) < 0.7


@pytest.mark.parametrize(
    ("levels", "n_classes"),
    [
        (np.random.default_rng(1).choice(np.arange(10_000, 99_999), 200, replace=False), 3),
        ([f"P{n}" for n in range(300)], 3),
        ([f"P{n}" for n in range(80)], 30),
        ([f"{400 + n}.{n % 10}" for n in range(34)] + ["V57", "V58", "E849"], 3),
    ],
    ids=["zip codes", "products", "products of many classes", "diagnoses"],
)
def test_a_code_decides_the_class(levels, n_classes):
    X, y = coded(np.random.default_rng(0), 16 * len(levels) + 1000, levels, n_classes)
    model = PreorderClassifier().fit(X[1000:], y[1000:])
    # The best possible is 0.93, or 0.90 with many classes.
    assert model.score(X[:1000], y[:1000]) >= (0.9 if n_classes == 3 else 0.87)
    assert model._model.profile.importances[-1] > 0.9


def test_a_text_and_a_date_decide_the_class_and_may_be_absent_later():
    rng = np.random.default_rng(0)
    topic = rng.integers(3, size=700)
    times = pd.Timestamp("2026-01-05") + pd.to_timedelta(rng.integers(21 * 86_400, size=700), "s")
    times += pd.to_timedelta(np.where(np.arange(700) < 500, 0, 70), "D")
    X = pd.DataFrame(
        {
            "note": sentences(rng, [WORDS[TEAMS[k]] for k in topic]),
            "at": times,
            "n": rng.random(700),
        }
    )
    y = np.where(times.day_of_week > 4, "weekend", TEAMS[topic])
    model = PreorderClassifier().fit(X[:500], y[:500])
    answers = model.predict_frame(X[500:])
    assert (answers["prediction"] == y[500:]).mean() > 0.97
    assert (answers["reason"] == "epistemic").mean() < 0.03
    with pytest.warns(CautiousWarning, match="'note', 'at'. They count as null") as caught:
        answers = model.predict_frame(X[500:].drop(columns="note").assign(at="soon"))
    assert len(caught) == 1 and (answers["reason"] == "epistemic").all()


def test_given_scores_give_sets_as_good_as_their_own_best():
    rng = np.random.default_rng(0)
    truth = softmax(1.5 * rng.normal(size=(6000, 5)), axis=1)
    y = (truth.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)
    X = pd.DataFrame(truth).add_prefix("p_").assign(other=rng.random(6000))
    model = PreorderClassifier(scores="p_").fit(X[:1000], y[:1000])

    def expected(sets):
        size = sets.sum(axis=1)
        return ((truth[1000:] * sets).sum(axis=1) * (1.6 / size - 0.6 / size**2)).mean()

    assert (
        expected(model.predict_set(X[1000:]))
        > expected(expected_utility_sets(truth[1000:])) - 0.001
    )
    with pytest.raises(InputError, match="no column 'p_4'"):
        model.fit(X.drop(columns="p_4"), y)
    with pytest.raises(InputError, match="negative"):
        model.fit(np.log(X), y)


def test_the_users_own_classifier_is_a_source_that_cannot_be_saved(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"serial": [f"SN{n}" for n in rng.permutation(10**5)[:400]], "n": rng.random(400)}
    )

    def last_digit(frame):
        return frame[["serial"]].map(lambda serial: int(serial[-1]))

    y = np.where(last_digit(X)["serial"] > 4, "high", "low")
    own = make_pipeline(FunctionTransformer(last_digit), LogisticRegression())
    with pytest.warns(CautiousWarning, match="like an id"):
        model = PreorderClassifier(estimator=own).fit(X[:300], y[:300])
    assert u65_scorer(model, X[300:], y[300:]) > 0.98
    with pytest.raises(InputError, match="pickle.*scores="):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_rows_that_are_not_held_still_teach(monkeypatch):
    monkeypatch.setattr(sampling, "MIN_HELD_ROWS", 300)
    monkeypatch.setattr(sampling, "MAX_HELD_ROWS", 300)
    monkeypatch.setattr(sharded_boosting, "SHARD_BYTES", 400_000)
    X = np.random.default_rng(0).random((16_000, 2))
    y = ((X[:, 0] * 40).astype(int) % 2 + (X[:, 1] > 0.8)) % 2
    model = trained(X[1000:], y[1000:], validate=False)
    assert (
        model.profile.n_rows < 400 and model.profile.n_rows + model.profile.n_further_rows == 15_000
    )
    assert u65(y[:1000], model.sets(Rows(X[:1000])), model.classes) > 0.9


def test_a_kernel_on_landmarks_stands_in_for_a_large_table(monkeypatch):
    for name, limit in {"SEARCH_ROWS": 150, "LANDMARKS": 80, "REGRESSION_ROWS": 300}.items():
        monkeypatch.setattr(kernel_ridge, name, limit)
    train, test = (make_circles(600, noise=0.08, factor=0.5, random_state=seed) for seed in (0, 1))
    model = PreorderClassifier().fit(*train)
    assert "kernel" in model.choice_["features"] and u65_scorer(model, *test) > 0.97


def test_a_thousand_classes():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(1000, 8)), np.arange(2300) % 1000
    X = centres[y] + 0.1 * rng.normal(size=(2300, 8))
    answers = PreorderClassifier().fit(X[:2000], y[:2000]).predict_frame(X[2000:])
    assert (answers["prediction"] == y[2000:]).mean() > 0.97


def test_caution_and_u80_give_more_short_lists():
    X, y = blobs(400, 3, 2, 0.8)
    model = PreorderClassifier().fit(X, y)
    sizes = [model.set_params(caution=caution).predict_set(X).sum() for caution in (0.2, 1, 5)]
    assert sizes[0] < sizes[1] < sizes[2]
    assert PreorderClassifier(utility="u80").fit(X, y).predict_set(X).sum() > sizes[1]


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_categories_and_nulls_need_no_preparation(preset):
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "colour": pd.Series(["red", "blue", None]).take(y).to_numpy(),
            "shop": pd.Categorical(rng.choice(["north", "south"], 300)),
            "paid": rng.random(300) < 0.5,
            "price": np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300)),
        }
    )
    with pytest.warns(CautiousWarning, match="'colour' alone gives the label away.*drop it from X"):
        model = PreorderClassifier(preset=preset).fit(frame, y)
    seen, unseen = (model.predict_frame(rows) for rows in (frame, frame.assign(colour="green")))
    assert (seen["prediction"] == y).all()
    assert unseen["epistemic"].mean() > 2 * seen["epistemic"].mean()


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_held_out_figures_agree_with_an_outer_test(preset):
    model = trained(*blobs(450, 3, 12, 0.35), preset=preset)
    X, y = blobs(3000, 3, 12, 0.35, seed=1)
    figures = model.held_out_figures
    assert figures["n_rows"] == 450 == len(model.held_out_doubt)
    assert figures["u65"] == pytest.approx(u65(y, model.sets(Rows(X)), model.classes), abs=0.045)
    assert model.baselines[COMMONEST]["accuracy"] == pytest.approx(1 / 3, abs=0.01)
    if preset == "auto":
        assert 0.4 < model.baselines[BOOSTED]["u65"] < figures["u65"]


def test_groups_stay_out_of_their_own_validation():
    """Each group is one point, a little blurred, with a label that means nothing."""
    rng, groups = np.random.default_rng(0), np.arange(240) // 4
    X = rng.normal(size=(60, 3))[groups] + 0.001 * rng.normal(size=(240, 3))
    y = rng.integers(2, size=60)[groups]
    assert trained(X, y).held_out_figures["accuracy"] > 0.9
    model = trained(X, y, groups)
    assert model.held_out_figures["accuracy"] < 0.68
    assert model.probabilities(Rows(rng.normal(size=(200, 3)))).max(axis=1).mean() < 0.72


def test_with_times_the_figures_come_from_the_latest_rows():
    """The rule turns round for the last fifth, which no earlier row can know."""
    rng, times = np.random.default_rng(0), np.random.default_rng(1).permutation(500).astype(float)
    X = rng.normal(size=(500, 2))
    figures = trained(X, (X[:, 0] > 0) == (times < 400), times=times).held_out_figures
    assert figures["n_rows"] == 100 and figures["accuracy"] < 0.1


def test_with_times_and_a_promise_the_model_learns_from_the_newest_rows():
    """A class that only the last tenth has."""
    X, y = blobs(600, 3, 3, 4.0)
    order = np.argsort(y == 2, kind="stable")[:440]
    model = trained(X[order], y[order], times=np.arange(440.0), accept_accuracy=0.5, conformal=0.9)
    assert model.profile.n_rows == 440 and model.acceptance.n_rows == 88
    assert model.held_out_figures["accuracy"] < 0.6 and model.acceptance.units.max() == 11
    decisions = model.decide(Rows(X[y == 2][-100:]), "sets")
    assert (decisions.prediction == 2).mean() > 0.9 and decisions.conformal_sets.sum() < 150


@pytest.mark.parametrize("turns", [False, True])
def test_recent_rows_count_more_only_where_the_rule_has_changed(turns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1700, 2)), columns=["a", "b"]).assign(at=np.arange(1700))
    y = (X["a"] + 0.3 * rng.normal(size=1700) > 0) ^ (turns & (X["at"] >= 1000))
    model = PreorderClassifier(time="at").fit(
        X[:1500].sample(frac=1, random_state=0), y[:1500].sample(frac=1, random_state=0)
    )
    assert ("older rows count less" in model.choice_["description"]) == turns
    assert model.score(X[1500:], y[1500:]) > 0.85


def test_the_rows_of_the_latest_days_that_are_not_held_still_teach(monkeypatch):
    monkeypatch.setattr(sampling, "MIN_HELD_ROWS", 300)
    monkeypatch.setattr(sampling, "MAX_HELD_ROWS", 300)
    X = np.random.default_rng(0).random((9_000, 2))
    y = (X[:, 0] * 40).astype(int) % 2
    model = trained(X[1000:], y[1000:], times=np.arange(8000.0) // 800, validate=False)
    assert model.profile.n_rows + model.profile.n_further_rows == 8_000
    assert u65(y[:1000], model.sets(Rows(X[:1000])), model.classes) > 0.9


def test_the_rows_of_a_small_level_are_held_out_in_different_folds():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=900), rng.permutation(900) // 3])
    table = TrainingSet(Schema.of_array(2), Rows(values), np.arange(3), rng.integers(3, size=900))
    folds = folds_to_test(table, importances=np.array([0.6, 0.4]))
    assert [len(np.unique(values[fold, 1])) for fold in folds] == [180] * 5


def test_copies_flatter_neither_the_figures_nor_the_conformal_sets():
    rng = np.random.default_rng(0)
    (X, y), (night, truth) = clouds(rng, 400, apart=1), clouds(rng, 1000, apart=1)
    model = trained(pd.concat([X] * 5), np.tile(y, 5), conformal=0.9)
    decisions = model.decide(Rows(np.array(night)), "sets")
    assert decisions.conformal_sets[np.arange(1000), np.searchsorted(TEAMS, truth)].mean() >= 0.85
    assert model.held_out_figures["u65"] == pytest.approx(
        u65(truth, decisions.sets, TEAMS), abs=0.06
    )


def test_rows_that_are_alike_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(list("abcdef"), 300), "size": rng.choice(["S", "L"], 300)})
    model = PreorderClassifier().fit(X, X["shop"].isin(["a", "d"]) ^ (X["size"] == "L"))
    assert model._model.predictor.repeated is None
    assert (model.predict_proba(X).max(axis=1) > 0.9).all()


@pytest.mark.parametrize("n_values", [1, 2])
def test_a_number_with_few_values_gives_the_shares_of_the_classes(n_values):
    X, y = (np.arange(200.0) % n_values)[:, None], np.arange(200) % 10 < 2
    np.testing.assert_allclose(
        PreorderClassifier().fit(X, y).predict_proba(X)[:, 1], 0.2, atol=0.08
    )


def test_a_copy_in_two_groups_does_not_merge_them():
    found = joined_groups(np.array([0, 1, 2, 0, 3]), np.array([5, 5, 7, 7, 9]))
    assert found.tolist() == [0, 0, 1, 0, 2]


def test_a_catalogue_whose_rows_return_is_remembered():
    rng = np.random.default_rng(0)
    products, teams = clouds(rng, 80, apart=0)
    orders = rng.integers(80, size=800)
    assert (
        u65_scorer(PreorderClassifier().fit(products.iloc[orders], teams[orders]), products, teams)
        > 0.97
    )


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0] * 10 + [1] * 10 + [2]], ids=len)
@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_classes_of_one_row_and_constant_columns_fit(y):
    X = np.column_stack([np.multiply(y, 5.0), np.ones(len(y))])
    assert PreorderClassifier().fit(X, y).predict_set(X)[0, 0]


@pytest.mark.parametrize("n_lone", [2, 5])
def test_the_only_row_of_a_class_is_not_given_to_another(n_lone):
    y = np.array([0] * 50 + [1] * 50 + list(range(2, 2 + n_lone)))
    X = 8 * np.eye(7)[y] + np.random.default_rng(0).normal(size=(len(y), 7))
    assert PreorderClassifier().fit(X, y).predict_set(X)[np.arange(len(y)), y].all()


@pytest.mark.parametrize("first_confined", [0, 3])
def test_classes_within_one_group_are_learnt_with_a_warning(first_confined):
    X, y = blobs(200, 5, 6, 4.0)
    groups = np.where(y >= first_confined, 100 + y, np.arange(200) % 12)
    with pytest.warns(CautiousWarning, match="in one group: .*3, 4"):
        model = PreorderClassifier().fit(X, y, groups)
    assert model.score(*blobs(200, 5, 6, 4.0, seed=1)) > 0.97


@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_a_wild_row_does_no_harm():
    X, y = blobs(300, 2, 6, 3.0)
    X[0] = 9999999999999
    assert PreorderClassifier().fit(X, y).score(*blobs(200, 2, 6, 3.0, seed=1)) > 0.97


@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_one_wild_cell_does_not_erase_a_sparse_column():
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.2
    X = np.column_stack([y * rng.integers(1, 6, 300), rng.normal(size=300)])
    X[y.argmax(), 0] = 999999999
    assert PreorderClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) == 1
