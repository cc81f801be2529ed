"""The commands, in the order of `--help`. Their help and flags come from their declared options."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cautious.errors import InputError
from cautious.jobs.options.backtest import BacktestOptions
from cautious.jobs.options.base import Keywords, Option, Options, set_signature
from cautious.jobs.options.compare import CompareOptions
from cautious.jobs.options.evaluate import EvaluateOptions
from cautious.jobs.options.explain import ExplainOptions
from cautious.jobs.options.history import HistoryOptions
from cautious.jobs.options.report import ReportOptions
from cautious.jobs.options.review import ReviewOptions
from cautious.jobs.options.schedule import ScheduleOptions
from cautious.jobs.options.score import ScoreOptions
from cautious.jobs.options.train import TrainOptions

from .launch import launch

Command = Callable[..., None]


def command(
    name: str, declaration: type[Options], run: Callable[[str, Keywords], object] = launch
) -> Command:
    """`run` gets the name, and the keywords once they are checked and have full paths."""

    def with_flags(**keywords: object) -> None:
        declaration.parse(keywords)
        run(name, declaration.with_full_paths(keywords))

    flags = [_flag(option) for option in declaration.declared() if option.flag]
    set_signature(with_flags, inspect.Signature(flags))
    with_flags.__name__, with_flags.__doc__ = name, declaration.__doc__
    return with_flags


def _flag(option: Option) -> inspect.Parameter:
    flag = option.flag
    assert flag is not None
    if flag.is_argument:
        info = typer.Argument(metavar=flag.metavar, help=flag.help)
    else:
        info = typer.Option(
            option.spelling, metavar=flag.metavar, help=flag.help, rich_help_panel=flag.panel
        )
    kind = flag.command_type or option.plain_type
    return option.parameter.replace(annotation=Annotated[kind, info])


def demo(
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Its folder: cautious-demo, or with --until this one."),
    ] = None,
    month: Annotated[
        bool, typer.Option("--month", help="Instead, write the tutorial's support tickets.")
    ] = False,
    until: Annotated[
        str | None,
        typer.Option(metavar="DAY", help="Score, review and label those tickets up to this day."),
    ] = None,
    fill: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Label a review file of those tickets, as people would."),
    ] = None,
) -> None:
    """Train and score on handwritten digits, and show a few doubtful rows."""
    if month + (until is not None) + (fill is not None) > 1:
        raise InputError("Give only one of --month, --until and --fill.")
    if not (month or until is not None or fill):
        from cautious.jobs.demo import run_demo

        return run_demo(out or "cautious-demo")
    from cautious.jobs import demo_month

    if fill:
        demo_month.fill_labels(fill)
    elif until is not None:
        demo_month.play_until(Path(out or "."), until)
    else:
        demo_month.start_month(Path(out or "cautious-demo"))


def models(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The model folder.")],
    use: Annotated[
        str | None, typer.Option(metavar="ID", help="Make this version the current one.")
    ] = None,
) -> None:
    """List the versions in a model folder, or go back to one."""
    from cautious.io.locations import Location
    from cautious.progress import show
    from cautious.report.overviews import versions_overview
    from cautious.storage.models import use_model

    root = Location.parse(folder)
    if use is not None:
        use_model(root, use)
    show(versions_overview(root))


def _serve(_: str, keywords: Keywords) -> None:
    from .serving import serve_nightly

    serve_nightly(**keywords)


COMMANDS: list[Command] = [
    demo,
    command("train", TrainOptions),
    command("score", ScoreOptions),
    command("evaluate", EvaluateOptions),
    command("backtest", BacktestOptions),
    models,
    command("schedule", ScheduleOptions, _serve),
    command("report", ReportOptions),
    command("explain", ExplainOptions),
    command("review", ReviewOptions),
    command("history", HistoryOptions),
    command("compare", CompareOptions),
]
