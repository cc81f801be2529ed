"""Accuracy, fit time, size and speed on the business tables, with the peer run beside us.

Everything runs on one thread, and times are CPU time.
"""

import argparse
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from cautious import PreorderClassifier, u65
from cautious._native.executor import in_process
from cautious.errors import CautiousWarning
from cautious.metrics import class_codes, row_utility
from cautious.model.fitting import cross_validated
from cautious.training.training_set import TrainingSet

from .common import Figure, print_figures, print_header, print_row, timed
from .drift import business_figures
from .peer import TABLES, Peer, Split, load_split

PLAIN_TABLES = ("connect4", "covertype_50k", "diabetes130", "diamonds_cut")
ENCODER_U65 = {"banking77": 93.8, "clinc150": 97.0}  # the targets
ENCODER_ARRAYS = ("encoder.network.npy", "encoder.tokenizer.npy")
ROUNDS = 3


@dataclass(frozen=True)
class Fitted:
    """Both models of one table, with the CPU seconds that their fits took."""

    name: str
    split: Split
    ours: PreorderClassifier
    peer: Peer
    our_seconds: float
    peer_seconds: float


@dataclass(frozen=True)
class Result:
    name: str
    peer_kind: str
    our_u65: float
    peer_u65: float
    our_fit: float  # seconds
    peer_fit: float
    megabytes: float  # without the encoder
    our_predict: float  # microseconds a row
    peer_predict: float
    agreement: float  # the share of reasons that name the larger degree; NaN if there are none
    shifted_agreement: float
    out_of_scope_auroc: float | None

    @property
    def shortfall(self) -> float:
        """How far we are under the peer."""
        return self.peer_u65 - self.our_u65


def fit_table(folder: Path, name: str, encoder: str | None = None) -> Fitted:
    split = load_split(folder, name)
    ours = PreorderClassifier() if encoder is None else PreorderClassifier(text_encoder=encoder)
    ours, our_seconds = timed(ours.fit, split.train, split.train_labels)
    peer, peer_seconds = timed(Peer().fit, split.train, split.train_labels)
    return Fitted(name, split, ours, peer, our_seconds, peer_seconds)


def measure(folder: Path, fitted: Fitted, encoder: str | None = None) -> Result:
    ours, peer, test = fitted.ours, fitted.peer, fitted.split.test
    labels = fitted.split.test_labels
    # An encoder remembers the texts that it has met, so only its first round is honest.
    seconds = best_times([ours.predict_frame, peer.predict_proba], test, 1 if encoder else ROUNDS)
    answers = ours.predict_frame(test)
    return Result(
        name=fitted.name,
        peer_kind=peer.kind,
        our_u65=100 * u65(labels, ours.predict_set(test), ours.classes_),
        peer_u65=100 * u65(labels, peer.predict_set(test), peer.classes_),
        our_fit=fitted.our_seconds,
        peer_fit=fitted.peer_seconds,
        megabytes=stored_megabytes(ours),
        our_predict=1e6 * seconds[0] / len(test),
        peer_predict=1e6 * seconds[1] / len(test),
        agreement=reason_agreement(answers),
        shifted_agreement=reason_agreement(ours.predict_frame(shifted(test, ours))),
        out_of_scope_auroc=out_of_scope_auroc(folder, fitted, answers),
    )


def best_times(
    functions: Sequence[Callable[[pd.DataFrame], object]], frame: pd.DataFrame, rounds: int
) -> np.ndarray:
    """Each function's least CPU seconds, over rounds in which they take turns."""
    for function in functions:
        function(frame[:20])
    return np.min([[timed(one, frame)[1] for one in functions] for _ in range(rounds)], axis=0)


def stored_megabytes(model: PreorderClassifier) -> float:
    """Without the two files of a sentence encoder."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        with zipfile.ZipFile(next(Path(folder).rglob("arrays.npz"))) as archive:
            arrays = archive.infolist()
    size -= sum(one.compress_size for one in arrays if one.filename.endswith(ENCODER_ARRAYS))
    return size / 1e6


def reason_agreement(answers: pd.DataFrame) -> float:
    """Among the rows called aleatoric or epistemic, the share whose degree of that name is at
    least the other."""
    called = answers[answers["reason"].isin(["aleatoric", "epistemic"])]
    lead = called["epistemic"] - called["aleatoric"]
    return float((lead.where(called["reason"] == "epistemic", -lead) >= 0).mean())


def shifted(frame: pd.DataFrame, model: PreorderClassifier, seed: int = 0) -> pd.DataFrame:
    """A later night, on which a third of the columns have moved. Numbers rise by two standard
    deviations, dates by half a year, and a third of the words and categories are new."""
    random, night = np.random.default_rng(seed), frame.copy()
    kinds = {column.name: column.kind for column in model._model.schema.columns}

    def reword(cell: str) -> str:
        return " ".join(f"{w[::-1]}q" if random.random() < 1 / 3 else w for w in cell.split(" "))

    for name in random.choice(frame.columns, max(frame.shape[1] // 3, 1), replace=False):
        column = frame[name]
        if pd.api.types.is_numeric_dtype(column):
            night[name] = (column + 2 * column.std()).astype(column.dtype)
        elif pd.api.types.is_datetime64_any_dtype(column):
            night[name] = column + pd.Timedelta(days=182)
        elif kinds.get(name) in ("category", "text"):
            night[name] = column.map(reword, na_action="ignore")
    return night


def out_of_scope_auroc(folder: Path, fitted: Fitted, answers: pd.DataFrame) -> float | None:
    """How well `epistemic` tells rows that fit no class from test rows, if the table has such."""
    path = folder / "extra" / f"{fitted.name}_oos.parquet"
    if not path.exists():
        return None
    strangers = fitted.ours.predict_frame(pd.read_parquet(path).drop(columns="label"))
    degrees = np.concatenate([answers["epistemic"], strangers["epistemic"]])
    return float(roc_auc_score(np.arange(len(degrees)) >= len(answers), degrees))


def default_figures(results: Sequence[Result]) -> list[Figure]:
    table = pd.DataFrame(results).set_index("name")
    mean, worst = table["our_u65"].mean(), max(results, key=lambda result: result.shortfall)
    ours, peers = table["our_fit"].sum(), table["peer_fit"].sum()
    figures = [
        _at_most(f"u65 under the peer: {worst.name}", worst.shortfall, 0.7),
        _at_most("fit time ÷ the peer's, in total", ours / peers, 2, f"{peers:.0f} s"),
    ]
    if len(results) == len(TABLES):
        figures.insert(0, _at_least("mean u65", mean, 80.4, f"{table['peer_u65'].mean():.2f}"))
    if set(PLAIN_TABLES) <= set(table.index):
        lead = (table["our_u65"] - table["peer_u65"])[list(PLAIN_TABLES)].mean()
        figures.append(_at_least("u65 over the peer on the large plain tables", lead, 0.5))
    boosted = table[table["peer_kind"] == "LightGBM"]
    if len(ratios := boosted["our_predict"] / boosted["peer_predict"]):
        typical = np.exp(np.log(ratios).mean())
        figures.append(_at_most("predict time ÷ LightGBM's, geometric mean", typical, 0.2))
        figures.append(_at_most(f"predict time ÷ LightGBM's: {ratios.idxmax()}", ratios.max(), 2))
    return figures


def common_figures(results: Sequence[Result], encoder: str | None) -> list[Figure]:
    largest = max(results, key=lambda result: result.megabytes)
    shares = pd.DataFrame(results)[["agreement", "shifted_agreement"]].min().min()
    figures = [
        _at_most(f"stored MB: {largest.name}", largest.megabytes, 40),
        _at_least("least share of reasons that name the larger degree", shares, 0.9),
    ]
    for result in results:
        if encoder and result.name in ENCODER_U65:
            work = f"u65 with the encoder: {result.name}"
            figures.append(_at_least(work, result.our_u65, ENCODER_U65[result.name]))
        if result.out_of_scope_auroc is not None:
            work = f"AUROC for out-of-scope texts: {result.name}"
            figures.append(_at_least(work, result.out_of_scope_auroc, 0.96 if encoder else 0.9))
    return figures


def _at_least(work: str, value: float, target: float, baseline: str = "") -> Figure:
    return Figure(work, baseline, f"{value:.3f}", f"≥ {target}", value >= target)


def _at_most(work: str, value: float, target: float, baseline: str = "") -> Figure:
    return Figure(work, baseline, f"{value:.3f}", f"≤ {target}", value <= target)


def _print_result(one: Result) -> None:
    shares = (one.agreement, one.shifted_agreement)
    print_row(
        one.name,
        one.peer_kind,
        f"{one.our_u65:.1f}",
        f"{one.peer_u65:.1f}",
        f"{one.our_fit:.1f} / {one.peer_fit:.1f}",
        f"{one.megabytes:.1f}",
        f"{one.our_predict:.0f} / {one.peer_predict:.0f}",
        " / ".join("none" if np.isnan(share) else f"{share:.1%}" for share in shares),
    )


def night_figures(folder: Path, fitted: Fitted) -> list[Figure]:
    """The held-out figures that `train` would add, against the outer test; and drift."""
    ours, split = fitted.ours, fitted.split
    codes = np.searchsorted(ours.classes_, split.train_labels)
    examples = TrainingSet(ours._model.schema, ours._values(split.train), ours.classes_, codes)
    model = cross_validated(ours._model, examples, in_process)
    truth = class_codes(split.test_labels, ours.classes_)
    points, inner = row_utility(truth, ours.predict_set(split.test), "u65"), model.held_out_figures
    error = points.std() * np.sqrt(1 / len(points) + 1 / inner["n_rows"])
    excess = (inner["u65"] - points.mean()) / error
    measured = f"{100 * inner['u65']:.1f}, {excess:+.1f} standard errors"
    work, baseline = f"{fitted.name}: held-out u65", f"the test, {100 * points.mean():.1f}"
    honest = Figure(work, baseline, measured, "at most +2", excess <= 2)
    return [honest, *business_figures(folder, fitted.name, model, split.test)]


def run_table(options: argparse.Namespace, name: str) -> tuple[Result, list[Figure]]:
    with threadpool_limits(1):
        fitted = fit_table(options.folder, name, options.encoder)
        result = measure(options.folder, fitted, options.encoder)
        _print_result(result)
        return result, night_figures(options.folder, fitted) if options.nights else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds <table>.parquet, with the column `label`")
    parser.add_argument("--tables", nargs="+", choices=TABLES, metavar="TABLE")
    parser.add_argument("--encoder", help="a sentence encoder; by default for the tables of text")
    parser.add_argument("--nights", action="store_true", help="check held-out figures and drift")
    parser.add_argument("--workers", type=int, default=1, help="tables at a time")
    options = parser.parse_args()
    print_header(
        *("table", "peer", "u65", "peer's u65", "fit s: ours / peer", "MB"),
        *("µs a row: ours / peer", "reason agrees: test / shifted"),
    )
    names = options.tables or (ENCODER_U65 if options.encoder else TABLES)
    with ProcessPoolExecutor(
        options.workers, initializer=_compile, initargs=[options.folder]
    ) as pool:
        results, nights = zip(*pool.map(partial(run_table, options), names), strict=True)
    figures = [] if options.encoder else default_figures(results)
    print_figures(figures + common_figures(results, options.encoder) + sum(nights, []))


def _compile(folder: Path) -> None:
    """Fit a small table with every kind of source, so that no timed fit pays for compiling."""
    warnings.simplefilter("ignore", CautiousWarning)
    split = load_split(folder, "clothing_reviews")
    model = PreorderClassifier().fit(split.train[:1600], split.train_labels[:1600])
    model.predict_frame(split.test[:100])


if __name__ == "__main__":
    main()
