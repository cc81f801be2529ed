"""The morning report.

Workers call `tally.tally_piece`, and the driver merges the tallies and makes a `Night`. The result
keeps the night as JSON, so that the page can be made again without the model or the input.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..drift.detection import Drift, judge_drift
from ..drift.tally import GRID_STEPS, Tally
from ..metrics import REASONS
from ..model.fitted import Model
from .drawing import draw_preorder
from .page import render

STORED_NIGHT = "_report.json"

_SHOWN_SUMS = ("reasons", "sizes", "predicted", "accepted", "grid", "unsplit")
_MAX_PAIRS = 8
_MAX_SIZES = 6
_MAX_CHANGES = 40
_LETTERS_DRAWN = 12

Row = dict[str, Any]


@dataclass(frozen=True)
class Night:
    """`facts` is plain JSON, and holds all that the page shows besides drift and the scores."""

    drift: Drift
    facts: dict[str, Any]

    @classmethod
    def of(
        cls,
        model: Model,
        tally: Tally,
        *,
        n_labelled: int,
        n_unknown_labels: int,
        source: str,
        warnings: list[str],
    ) -> "Night":
        """`source` names the input, and `warnings` are those that the run gave about it."""
        names = [str(name) for name in model.classes.tolist()]
        sums = tally["sums"]
        facts = {
            **{name: sums[name] for name in _SHOWN_SUMS},
            "classes": names,
            "training_rows": model.profile.class_counts.tolist(),
            "label": model.roles and model.roles["label"],
            "weights": [float(weight) * model.settings.caution for weight in model.weights],
            "held_out": model.held_out_figures or {},
            "overlap": _top_pairs(sums["overlap"], len(names)),
            "thin": _top_pairs(sums["thin"], len(names)),
            "samples": tally["samples"],
            "rejections": tally["rejections"],
            "source": source,
            "warnings": warnings,
        }
        return cls(judge_drift(model, tally, n_labelled, n_unknown_labels), facts)

    def to_json(self) -> dict[str, Any]:
        return {"drift": self.drift.to_json(), "facts": self.facts}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Night":
        return cls(Drift.from_json(stored["drift"]), stored["facts"])

    def page(self, summary: Row, by_class: list[Row], late: Row | None = None) -> str:
        """The page, from the rows of the tables `summary` and `by_class`.

        With late labels those are the tables of `labelled/`, and `late` tells of the join.
        """
        facts = self.facts
        return render(
            "night.html",
            facts=facts,
            summary=summary,
            late=late,
            drift=self.drift,
            changes=self.drift.column_changes[:_MAX_CHANGES],
            reasons=dict(zip(REASONS, facts["reasons"], strict=True)),
            sizes=_size_bars(facts["sizes"]),
            cells=_grid_cells(facts["grid"]),
            grid_steps=GRID_STEPS,
            samples=[_drawn(sample, facts["classes"]) for sample in facts["samples"]],
            scores=by_class,
        )


def _top_pairs(counts: list[int], n_classes: int) -> list[list[int]]:
    """The commonest pairs, as `[first, second, rows]`."""
    pairs = zip(combinations(range(n_classes), 2), counts, strict=True)
    found = [[first, second, rows] for (first, second), rows in pairs if rows]
    return sorted(found, key=lambda pair: -pair[2])[:_MAX_PAIRS]


def _size_bars(sizes: list[int]) -> list[tuple[str, int]]:
    bars = [(str(size), rows) for size, rows in enumerate(sizes)][1:]
    if len(bars) > _MAX_SIZES:
        bars[_MAX_SIZES - 1 :] = [(f"{_MAX_SIZES} or more", sum(sizes[_MAX_SIZES:]))]
    return bars


def _grid_cells(grid: list[int]) -> list[Row]:
    """Shaded on a log scale, or the confident corner would be all that shows."""
    darkest = np.log(max(*grid, 2))
    return [
        {
            "epistemic": cell // GRID_STEPS,
            "aleatoric": cell % GRID_STEPS,
            "rows": rows,
            "shade": round(0.12 + 0.88 * float(np.log(rows) / darkest), 2),
        }
        for cell, rows in enumerate(grid)
        if rows
    ]


def _drawn(sample: Row, classes: list[str]) -> Row:
    names = [classes[index] for index in sample["classes"]]
    drawing = draw_preorder(np.array(sample["relation"], dtype=bool), names, _LETTERS_DRAWN)
    return sample | {"drawing": drawing, "n_hidden": len(classes) - len(names)}
