"""A command's flags, made from its declared options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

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
    kind = flag.command_type or _command_type(option.field.annotation)
    return option.parameter.replace(annotation=Annotated[kind, info])


def _command_type(annotation: Any) -> Any:
    """The type without its checks, which are left to pydantic and its one form of message."""
    if get_origin(annotation) is Literal:
        return str
    if get_origin(annotation) is Annotated:
        return _command_type(get_args(annotation)[0])
    if type(None) in get_args(annotation):
        return _command_type(get_args(annotation)[0]) | None
    return annotation
