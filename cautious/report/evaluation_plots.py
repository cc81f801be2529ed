"""The figures of an evaluation. Build them inside `figures.figure_style()`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..columns.wording import clip
from ..evaluation.findings import CurvePoint, DatasetFacts, ResultRow
from ..evaluation.significance import Ranking

OURS, OTHERS, FAINT = "#3b7dd8", "#1d2733", "#b9c2cc"
_RIVAL_COLOURS = ("#5a6675", "#e69f00", "#2a9d75", "#b565a7", "#b3261e")
_MARKERS = "s^Dv<>PX"
_MIN_SINGLES = 10


class Contrast(NamedTuple):
    """One of the paper's four scatter plots. `point` gives x and y as numerator and denominator."""

    title: str
    caption: str
    x_label: str
    y_label: str
    point: Callable[[dict[str, int], dict[str, int], int], tuple[tuple[int, int], tuple[int, int]]]


def _against_vote(sums: dict[str, int]) -> tuple[tuple[int, int], tuple[int, int]]:
    return (sums["n_vote_right"], sums["n_several"]), (sums["n_covered"], sums["n_several"])


CONTRASTS = (
    Contrast(
        "(a) Where preorder lists several classes",
        "Above the line, the list holds the truth more often than vote's one class is right.",
        "accuracy of vote",
        "coverage of preorder",
        lambda ours, nondet, n_classes: _against_vote(ours),
    ),
    Contrast(
        "(b) Where nondet lists several classes",
        "The same for the other method that can give a list.",
        "accuracy of vote",
        "coverage of nondet",
        lambda ours, nondet, n_classes: _against_vote(nondet),
    ),
    Contrast(
        "(c) How often each gives a list",
        "Of the rows where either does. Below the line, preorder gives fewer lists.",
        "share of lists, nondet",
        "share of lists, preorder",
        lambda ours, nondet, n_classes: (
            (nondet["n_several"], nondet["n_either"]),
            (ours["n_several"], ours["n_either"]),
        ),
    ),
    Contrast(
        "(d) How long the lists are",
        "As a share of all classes. Below the line, preorder's lists are shorter.",
        "length of a list, nondet",
        "length of a list, preorder",
        lambda ours, nondet, n_classes: (
            (nondet["n_listed"], nondet["n_several"] * n_classes),
            (ours["n_listed"], ours["n_several"] * n_classes),
        ),
    ),
)


def contrast_points(
    contrast: Contrast, datasets: list[DatasetFacts]
) -> dict[int, tuple[float, float]]:
    """The point of each data set that has such rows, by the set's number from 1."""
    points = {}
    for number, facts in enumerate(datasets, 1):
        sums = facts["contrasts"]
        x, y = contrast.point(sums["preorder"], sums["nondet"], facts["n_classes"])
        if x[1] and y[1]:
            points[number] = x[0] / x[1], y[0] / y[1]
    return points


def draw_contrast(axes: Axes, contrast: Contrast, datasets: list[DatasetFacts]) -> None:
    points = contrast_points(contrast, datasets)
    lowest = min(min(point) for point in points.values()) if len(points) > 1 else 0
    limits = max(min(lowest - 0.05, 0.8), 0), 1.02
    axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
    for number, (x, y) in points.items():
        # A later point covers an earlier one together with its number.
        layer: dict[str, Any] = {"zorder": 3 + number, "clip_on": False}
        axes.plot(x, y, "o", color=OURS, markersize=12, markeredgecolor="white", **layer)
        if len(datasets) > 1:
            axes.text(
                x, y, str(number), c="white", size=7, ha="center", va="center_baseline", **layer
            )
    axes.set(xlim=limits, ylim=limits, xlabel=contrast.x_label, ylabel=contrast.y_label)
    axes.set_aspect("equal")
    _in_percent(axes)


def draw_trade_off(
    axes: Axes, facts: DatasetFacts, results: list[ResultRow], caution: float
) -> None:
    """Single accuracy against single share: a line for preorder, and a point for each other."""
    curve = [point for point in facts["curve"] if _has_enough_singles(point)]
    places = np.array([(p["single_share"], p["single_accuracy"]) for p in curve]).reshape(-1, 2)
    axes.plot(*places.T, ".-", color=OURS, label="preorder")
    others = [row for row in results if row["method"] != "preorder"]
    for index, row in enumerate(others):
        axes.plot(
            row["single_share"] or 0.0,
            np.nan if row["single_accuracy"] is None else row["single_accuracy"],
            _MARKERS[index % len(_MARKERS)],
            color=_RIVAL_COLOURS[index % len(_RIVAL_COLOURS)],
            markersize=5,
        )
    axes.margins(0.12)
    _label_cautions(axes, curve, places, caution)
    handles = axes.get_lines()[: len(others) + 1]
    names = ["preorder", *(clip(row["method"], 16) for row in others)]
    style = {"fontsize": 8, "columnspacing": 1, "handletextpad": 0.3}
    axes.legend(handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, **style)
    axes.set(xlabel="single share", ylabel="single accuracy")
    _in_percent(axes)


def _has_enough_singles(point: CurvePoint) -> bool:
    """The accuracy of a handful of rows would only draw noise."""
    return round((point["single_share"] or 0.0) * point["n_rows"]) >= _MIN_SINGLES


def _label_cautions(axes: Axes, curve: list[CurvePoint], places: np.ndarray, own: float) -> None:
    """Ring the run's own caution, and name the others as far as there is room."""
    extent = np.diff([axes.get_xlim(), axes.get_ylim()]).ravel()
    named: list[np.ndarray] = []
    for index in sorted(range(len(curve)), key=lambda index: curve[index]["caution"] != own):
        caution, place = curve[index]["caution"], places[index]
        if caution == own:
            axes.plot(*place, "o", color=OURS, markersize=9, fillstyle="none")
        if all(np.abs((place - other) / extent).max() > 0.09 for other in named):
            named.append(place)
            style: dict[str, Any] = {"textcoords": "offset points", "color": OURS, "size": 8}
            axes.annotate(f"{caution:g}", tuple(place), (4, 5), **style)


def draw_critical_difference(axes: Axes, methods: list[str], ranking: Ranking) -> None:
    """Methods hang from their mean ranks. A bar joins those that the test cannot tell apart."""
    order = np.argsort(ranking.mean_ranks, kind="stable")
    ranks, count, critical = ranking.mean_ranks[order], len(methods), ranking.critical_difference
    bars = alike_groups(ranks, critical)
    for level, (first, last) in enumerate(bars):
        span, height = [ranks[first] - 0.02, ranks[last] + 0.02], -0.5 - 0.35 * level
        axes.plot(span, [height] * 2, color=OTHERS, linewidth=3.5, zorder=3, clip_on=False)
    top = -0.8 - 0.35 * len(bars)
    for place, (method, rank) in enumerate(zip(order, ranks, strict=True)):
        on_left = place < count / 2
        height = top - (place if on_left else count - 1 - place)
        edge = 1 - 0.03 * count if on_left else 1.03 * count
        colour = OURS if methods[method] == "preorder" else OTHERS
        axes.plot([rank, rank, edge], [0, height, height], color=colour, lw=1, clip_on=False)
        axes.annotate(
            f"{clip(methods[method], 18)} {rank:.2f}",
            (edge, height),
            (-4 if on_left else 4, 0),
            textcoords="offset points",
            annotation_clip=False,
            color=colour,
            ha="right" if on_left else "left",
            va="center",
        )
    axes.set(xlim=(1, count), ylim=(top - (count + 1) // 2 + 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1))
    axes.set_xlabel(f"mean rank (critical difference {critical:.2f})")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)


def alike_groups(ranks: np.ndarray, critical: float) -> list[tuple[int, int]]:
    """The first and last place of each longest run of sorted ranks within `critical`."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + critical, side="right")) - 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def _in_percent(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
        axis.set_ticks([tick for tick in ticks if max(low, 0) <= tick <= min(high, 1 + 1e-9)])
        axis.set_major_formatter(PercentFormatter(1, max(0, -2 - _exponent(ticks[1] - ticks[0]))))


def _exponent(step: float) -> int:
    return int(np.floor(np.log10(step) + 1e-6))
