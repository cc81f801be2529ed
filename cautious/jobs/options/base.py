"""How options are declared and checked, and how a job gets them as keywords."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce, wraps
from operator import or_
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from ...errors import InputError
from ...io.locations import Location

# Options by name, as the command line, a deployment or a Python caller gives them.
Keywords = Mapping[str, Any]


@dataclass(frozen=True)
class Flag:
    """Put this in a field's `Annotated`. A field without one is for Python callers only."""

    metavar: str | None  # None for a switch
    help: str
    panel: str | None = None  # the heading in --help
    expects: str | None = None  # for an error: "--name takes <expects>, not 7."
    name: str | None = None  # if it is not the field's name with hyphens
    accepts: Any = None  # the keyword's type, if it is wider than the field's
    command_type: Any = None  # the flag's type, if it is not the field's
    is_argument: bool = False  # given by position on the command line
    by_position: bool = False  # in Python, though it has a default
    is_path: bool = False  # made absolute before it leaves the process


@dataclass(frozen=True)
class Option:
    """One declared option. `group` names the field that holds it, if it is in a nested model."""

    name: str
    group: str | None
    field: FieldInfo

    @property
    def flag(self) -> Flag | None:
        return next((item for item in self.field.metadata if isinstance(item, Flag)), None)

    @property
    def spelling(self) -> str:
        """What the command line calls it."""
        flag = self.flag
        if flag is None:
            return self.name
        if flag.is_argument:
            return str(flag.metavar)
        return flag.name or "--" + self.name.replace("_", "-")

    @property
    def plain_type(self) -> Any:
        """Without its checks, or Typer and Prefect would apply them, with errors of their own."""
        return _without_checks(self.field.annotation)

    def given(self, value: Any) -> Any:
        """The value to check. A deployment's form or file leaves an unused option null or empty."""
        members = get_args(self.plain_type) or (self.plain_type,)
        if isinstance(value, bool) and {int, float} & set(members):
            return str(value)  # which is refused, where pydantic would take it for 0 or 1
        if self.field.is_required() or not (value is None or isinstance(value, str) and not value):
            return value
        return None if type(None) in members else self.field.default

    @property
    def parameter(self) -> inspect.Parameter:
        """A required option may be given by position. All others are keywords."""
        annotation = (self.flag and self.flag.accepts) or self.plain_type
        if self.field.is_required():
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            return inspect.Parameter(self.name, kind, annotation=annotation)
        by_position = self.flag and self.flag.by_position
        return inspect.Parameter(
            self.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if by_position
            else inspect.Parameter.KEYWORD_ONLY,
            default=self.field.default,
            annotation=annotation,
        )


def _without_checks(annotation: Any) -> Any:
    members = get_args(annotation)
    if get_origin(annotation) is Literal:
        return type(members[0])
    if get_origin(annotation) is Annotated:
        return members[0]
    if type(None) in members:
        return reduce(or_, map(_without_checks, members))
    return annotation


class Options(BaseModel):
    """A field whose type is another `Options` stands for all of that one's fields, in its place."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        validate_default=True,
        protected_namespaces=(),
        coerce_numbers_to_str=True,  # `--param label=2024` arrives as a number
    )

    @classmethod
    def declared(cls) -> Iterator[Option]:
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Options):
                for inner, inner_field in field.annotation.model_fields.items():
                    yield Option(inner, name, inner_field)
            else:
                yield Option(name, None, field)

    @classmethod
    def parse(cls, keywords: Keywords) -> Self:
        """Check a job's keywords. The first bad one raises an `InputError` that names its flag."""
        options = {option.name: option for option in cls.declared()}
        values: Any = {option.group: {} for option in options.values() if option.group}
        for name, value in keywords.items():
            group = options[name].group
            (values[group] if group else values)[name] = options[name].given(value)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause
        option = next(options[str(part)] for part in first["loc"] if part in options)
        given = keywords.get(option.name)
        if option.flag and option.flag.expects:
            raise InputError(f"{option.spelling} takes {option.flag.expects}, not {given!r}.")
        if first["type"].startswith("bool_"):
            raise InputError(f"{option.spelling} takes true or false, not {given!r}.")
        raise InputError(f"{option.spelling} cannot be {given!r}. {first['msg']}.")

    def keywords(self) -> Keywords:
        """The reverse of `parse`."""
        return {
            option.name: getattr(getattr(self, option.group) if option.group else self, option.name)
            for option in self.declared()
        }

    @classmethod
    def paths(cls, keywords: Keywords) -> Keywords:
        """Those of the keywords that give a path, or a list of them."""
        names = [option.name for option in cls.declared() if option.flag and option.flag.is_path]
        return {name: keywords[name] for name in names if keywords.get(name)}

    @classmethod
    def with_full_paths(cls, keywords: Keywords) -> Keywords:
        """This also refuses an address with a secret in it, before a flow's run can store it."""
        full = dict(keywords)
        for name, value in cls.paths(keywords).items():
            if isinstance(value, (str, os.PathLike)):
                full[name] = str(Location.parse(value))
            else:
                full[name] = [str(Location.parse(address)) for address in value]
        return full


Declared = TypeVar("Declared", bound=Options)
Result = TypeVar("Result")


def job(run: Callable[[Declared], Result]) -> Callable[..., Result]:
    """Turn a function of one `Options` into a function of those options' keywords."""
    own = inspect.signature(run, eval_str=True)
    (declaration,) = (parameter.annotation for parameter in own.parameters.values())
    signature = own.replace(parameters=[option.parameter for option in declaration.declared()])

    @wraps(run)
    def with_keywords(*args: Any, **kwargs: Any) -> Result:
        return run(declaration.parse(signature.bind(*args, **kwargs).arguments))

    set_signature(with_keywords, signature)
    with_keywords.options = declaration  # type: ignore[attr-defined]
    return with_keywords


def set_signature(function: Callable[..., Any], signature: inspect.Signature) -> None:
    """Show this signature to `help`, Typer and Prefect, which also read the annotations."""
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__annotations__ = {
        name: parameter.annotation for name, parameter in signature.parameters.items()
    }
