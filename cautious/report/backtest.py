"""What `backtest` shows: its page, and its closing tables."""

from ..columns.wording import count, counted, percent
from ..evaluation.policies import FOLLOWED, FROZEN, RETRAINED, Backtest
from ..io.locations import Location
from ..progress import Table
from .answers import level_text
from .charts import Chart, Line, Slot, chart
from .overviews import score_text
from .page import render


def backtest_page(found: Backtest) -> str:
    values = {"advice": advice(found), "summary": _summary(found), "charts": _charts(found)}
    return render("backtest.html", found=found, **values)


def backtest_overviews(found: Backtest, page: Location) -> list[Table]:
    return [_summary(found), Table("Backtest", [("Advice", advice(found)), ("Report", str(page))])]


def advice(found: Backtest) -> str:
    best = found.choice
    what = {
        FROZEN: "the frozen model, since neither following nor training again gained enough",
        FOLLOWED: "following: score with --day, and join the labels as they come",
        RETRAINED: f"following, with a new model every {counted(found.retrain_every, 'night')}",
    }[best.name]
    if found.promise is None:
        return f"Choose {what}."
    promise = percent(found.promise)
    if best.accepted_accuracy is None:
        return f"No policy could accept rows and keep a promise of {promise}. Try a lower one."
    if best.shortfall:
        return f"No policy kept the promise of {promise}. The nearest was {what}."
    return (
        f"Choose {what}. It accepted {percent(best.accepted_share)} of the rows, and "
        f"{percent(best.accepted_accuracy)} of those were right, where {promise} was promised."
    )


def _charts(found: Backtest) -> list[Chart]:
    """Each has a line for each policy. The marks of a new model are those of `retrained`."""
    nights = found.policies[-1].nights
    slots = [
        Slot(night.first_time, night.model_id if night.model_id != before.model_id else None)
        for before, night in zip([nights[0], *nights], nights, strict=False)
    ]

    def of(name: str, title: str, level: float | None = None) -> Chart | None:
        lines = [
            Line(policy.name, policy.name, [getattr(night, name) for night in policy.nights])
            for policy in found.policies
        ]
        if level is not None:
            lines.append(
                Line(f"promised {level_text(level)}", "promised", [level] * len(slots), "level")
            )
        return chart(name, title, slots, lines, counts=name.startswith("n_"))

    charts = [
        of("accepted_accuracy", "Accepted rows that were right", found.promise)
        or of("accuracy", "All rows that were right"),
        of("accepted_share", "Share of the rows that were accepted"),
        of("n_for_people", "Rows that people labelled"),
        of("u65", "u65: the worth of the answers, with short lists counted in part"),
        of("conformal_coverage", "Conformal sets that held the label", found.coverage),
    ]
    return list(filter(None, charts))


def _summary(found: Backtest) -> Table:
    policies = found.policies
    lines = {
        "u65": [score_text(policy.mean("u65")) for policy in policies],
        "accuracy": [percent(policy.mean("accuracy")) for policy in policies],
        "predicted accuracy": [percent(policy.mean("predicted_accuracy")) for policy in policies],
    }
    if found.promise is not None:
        lines["accepted"] = [percent(policy.accepted_share) for policy in policies]
        lines[f"right of those (promised {percent(found.promise)})"] = [
            percent(policy.accepted_accuracy) + " broken" * bool(policy.shortfall)
            for policy in policies
        ]
    if found.coverage is not None:
        lines[f"coverage (promised {percent(found.coverage)})"] = [
            percent(policy.mean("conformal_coverage")) for policy in policies
        ]
    lines["rows for people"] = [count(policy.total("n_for_people")) for policy in policies]
    lines["labels learnt from"] = [count(policy.total("n_labels_used")) for policy in policies]
    nights = policies[0].nights
    title = (
        f"{counted(len(nights), 'night')}, from {nights[0].first_time} to {nights[-1].last_time}"
    )
    rows = [[name, *values] for name, values in lines.items()]
    return Table(title, rows, ["", *(policy.name for policy in policies)])
