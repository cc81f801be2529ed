"""The page of an evaluation."""

import math

from markupsafe import Markup

from ..columns.wording import clip, listing
from ..evaluation.findings import SCORES, Findings, p_text, score_of, with_error
from ..evaluation.significance import SIGNIFICANCE
from . import evaluation_plots as plots
from .figures import figure_style, inline_figure
from .page import render


def evaluation_page(findings: Findings) -> str:
    with figure_style():
        diagrams, contrasts = _diagrams(findings), _contrasts(findings)
        trade_offs = _trade_offs(findings)
    return render(
        "evaluation.html",
        findings=findings,
        verdict=_rank_verdict(findings) if findings.rankings else _score_verdict(findings),
        diagrams=diagrams,
        contrasts=contrasts,
        trade_offs=trade_offs,
        scores=SCORES,
        significance=SIGNIFICANCE,
        with_error=with_error,
        p_text=p_text,
    )


def _score_verdict(findings: Findings) -> tuple[str, str]:
    """A headline and its qualification, for one data set."""
    score, ranked = findings.utility, findings.ranked(findings.datasets[0]["name"])
    ours = next(row for row in ranked if row["method"] == "preorder")
    other = next(row for row in ranked if row is not ours)
    (own, own_error), (rival, rival_error) = score_of(ours, score), score_of(other, score)
    lead, name = own - rival, clip(other["method"])
    standing = "is level with" if abs(lead) < 5e-4 else "leads" if lead > 0 else "trails"
    headline = f"preorder {standing} {name}: {score} {own:.3f} against {rival:.3f}"
    noise = 2 * math.hypot(own_error, rival_error)
    weight = (
        "The difference is more than twice its standard error."
        if abs(lead) > noise
        else "The difference is within twice its standard error, so it may be chance."
    )
    return headline, f"{name} is the best of the other methods. {weight}"


def _rank_verdict(findings: Findings) -> tuple[str, str]:
    """A headline and its qualification, for several data sets."""
    score, methods = findings.utility, [clip(method) for method in findings.methods]
    ranking = findings.rankings[score]
    ranks, ours = ranking.mean_ranks, findings.methods.index("preorder")
    best = [method for method, rank in zip(methods, ranks, strict=True) if rank == ranks.min()]
    verb = "has" if len(best) == 1 else "share"
    headline = f"{listing(best)} {verb} the best mean rank in {score}"
    if ranking.friedman_p >= SIGNIFICANCE:
        return headline, "Friedman's test finds no difference between the methods on these sets."
    apart = ranking.nemenyi_p[ours] < SIGNIFICANCE
    groups = {
        "ranks better than": apart & (ranks > ranks[ours]),
        "ranks worse than": apart & (ranks < ranks[ours]),
        "cannot be told from": ~apart & [place != ours for place in range(len(ranks))],
    }
    phrases = [
        f"{words} {listing([method for method, hit in zip(methods, chosen, strict=True) if hit])}"
        for words, chosen in groups.items()
        if chosen.any()
    ]
    return headline, f"By Nemenyi's test, preorder {', and '.join(phrases)}."


def _diagrams(findings: Findings) -> dict[str, Markup]:
    size = (3.0, 0.7 + 0.2 * len(findings.methods))
    return {
        score: inline_figure(
            f"Critical-difference diagram for {score}",
            plots.draw_critical_difference,
            size,
            findings.methods,
            ranking,
        )
        for score, ranking in findings.rankings.items()
    }


def _contrasts(findings: Findings) -> list[tuple[plots.Contrast, Markup | None]]:
    """A plot with no point is left out."""
    return [
        (
            contrast,
            inline_figure(
                contrast.title, plots.draw_contrast, (3.6, 3.6), contrast, findings.datasets
            )
            if plots.contrast_points(contrast, findings.datasets)
            else None,
        )
        for contrast in plots.CONTRASTS
    ]


def _trade_offs(findings: Findings) -> list[Markup]:
    size = (3.4, 2.4) if findings.rankings else (4.2, 3.0)
    return [
        inline_figure(
            f"Single accuracy against single share on {clip(facts['name'])}",
            plots.draw_trade_off,
            size,
            facts,
            [row for row in findings.results if row["dataset"] == facts["name"]],
            findings.options["settings"]["caution"],
        )
        for facts in findings.datasets
    ]
