"""The default preorder solver against the integer program, on real quadruples.

    python -m benchmarks.preorders FOLDER_OF_PARQUET

The paper's model is fitted on half of a set, and the other half gives the rows. Times are CPU time
on one thread. The program is too slow for the whole batch, so it gets the batch's first rows.
"""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from cautious import PreorderClassifier, most_probable_preorder
from cautious.preorder.costs import FLOOR
from cautious.preorder.solving import Preorders

from .common import (
    Figure,
    batch_of,
    folder_parser,
    load,
    print_figures,
    print_header,
    print_row,
    split,
    timed,
)

FEW_CLASSES = range(6, 16)
PROGRAM_ROWS, PROGRAM_ROWS_ON_LETTER = 40, 12


@dataclass(frozen=True)
class Measurement:
    name: str
    n_classes: int
    seconds: float  # a row, by the default solver
    program_seconds: float  # a row
    proven_share: float
    same_set_share: float  # as the proven optimum
    same_cost: bool  # as the program, on all its rows that are proven

    @property
    def speed_up(self) -> float:
        return self.program_seconds / self.seconds


def measure(file: Path, n_program_rows: int) -> Measurement:
    quadruples = real_quadruples(file)
    sample = quadruples[:n_program_rows]
    found, seconds = _timed(quadruples, "auto")
    program, program_seconds = _timed(sample, "ilp")
    proven = found.optimality_gap == 0
    optimal_sets = found.sets.copy()
    optimal_sets[~proven] = most_probable_preorder(quadruples[~proven], prove_optimal=True).sets
    excess = _cost(sample, found.relation[: len(sample)]) - _cost(sample, program.relation)
    return Measurement(
        file.stem,
        found.sets.shape[1],
        seconds,
        program_seconds,
        float(proven.mean()),
        float((found.sets == optimal_sets).all(axis=1).mean()),
        bool((np.abs(excess[proven[: len(sample)]]) < 1e-6).all()),
    )


def real_quadruples(file: Path) -> np.ndarray:
    values, labels = load(file.parent, file.stem)
    train, unseen = split(len(labels), [0.5])
    model = PreorderClassifier.paper().fit(values[train], labels[train])
    return model.predict_quadruples(batch_of(values[unseen]))


def _timed(quadruples: np.ndarray, solver: str) -> tuple[Preorders, float]:
    most_probable_preorder(quadruples[:1, :3], solver=solver)
    found, seconds = timed(most_probable_preorder, quadruples, (1, 1), solver)
    return found, seconds / len(quadruples)


def _cost(quadruples: np.ndarray, relation: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(relation.shape[1], 1)
    over, under = relation[:, first, second], relation[:, second, first]
    positions = np.select([over & under, over, under], [3, 0, 1], 2)
    degrees = np.maximum(quadruples, [0, 0, FLOOR, FLOOR])
    return -np.log(np.take_along_axis(degrees, positions[..., None], axis=2)).sum(axis=(1, 2))


def figures(folder: Path) -> list[Figure]:
    few = [
        measure(file, PROGRAM_ROWS)
        for file in sorted(folder.glob("*.parquet"))
        if len(set(load(folder, file.stem)[1])) in FEW_CLASSES
    ]
    letter = measure(folder / "letter.parquet", PROGRAM_ROWS_ON_LETTER)
    speeds = "µs a row", "program, ms a row", "speed-up"
    print_header("set", "classes", *speeds, "proven", "same set", "same cost")
    for one in [*few, letter]:
        print_row(
            one.name,
            one.n_classes,
            f"{one.seconds * 1e6:,.1f}",
            f"{one.program_seconds * 1e3:,.0f}",
            f"{one.speed_up:,.0f}×",
            f"{one.proven_share:.2%}",
            f"{one.same_set_share:.2%}",
            "yes" if one.same_cost else "NO",
        )
    mean, same_cost = geometric_mean(one.speed_up for one in few), all(one.same_cost for one in few)
    return [
        Figure(
            "preorders, sets of 6 to 15 classes",
            'solver="ilp"',
            f"{mean:,.0f}×; {'the same' if same_cost else 'ANOTHER'} cost",
            "300×; the same cost",
            mean >= 300 and same_cost,
        ),
        Figure(
            "preorders, letter (26 classes)",
            'solver="ilp"',
            f"{letter.speed_up:,.0f}×; {letter.same_set_share:.2%} of sets optimal",
            "200×; 99%",
            letter.speed_up >= 200 and letter.same_set_share >= 0.99,
        ),
    ]


if __name__ == "__main__":
    print_figures(figures(folder_parser(__doc__).parse_args().folder))
