"""A command's flags, made from its declared options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from cautious.jobs.options.base import Option, Options, set_signature

Run = Callable[[dict[str, Any]], Any]


def command(declaration: type[Options]) -> Callable[[Run], Callable[..., None]]:
    """Give a function of one dict the flags of `declaration`. Its docstring is the help.

    It gets the keywords for its job: checked, and with full paths.
    """

    def decorate(run: Run) -> Callable[..., None]:
        @wraps(run)
        def with_flags(**keywords: Any) -> None:
            declaration.parse(keywords)
            run(declaration.with_full_paths(keywords))

        flags = [_flag(option) for option in declaration.declared() if option.flag]
        set_signature(with_flags, inspect.Signature(flags))
        return with_flags

    return decorate


def _flag(option: Option) -> inspect.Parameter:
    flag = option.flag
    assert flag is not None
    shown: dict[str, Any] = {"metavar": flag.metavar, "help": flag.help}
    if flag.is_argument:
        info = typer.Argument(**shown)
    else:
        info = typer.Option(option.spelling, rich_help_panel=flag.panel, **shown)
    kind = flag.command_type or option.plain_type
    return option.parameter.replace(annotation=Annotated[kind, info])
