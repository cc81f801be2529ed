"""The page that every report is: one file, with no script, that asks the network for nothing.

A template extends `base.html` and fills its blocks `title`, `subtitle`, `content` and `footer`.
Every value is escaped, so a user's text stays text.
"""

from contextlib import suppress
from functools import cache
from typing import Any

import jinja2

from ..columns import wording


def render(template: str, **values: Any) -> str:
    """Fill a file of `templates/`. The functions of `wording` are at hand as filters."""
    return _environment().get_template(template).render(**values)


class _TemplateCache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a full disk costs the next run some time, and no more
            super().dump_bytecode(bucket)


def _template_cache() -> _TemplateCache | None:
    """Compiling takes longer than drawing. Jinja keeps its code in a private temporary folder."""
    with suppress(OSError, RuntimeError):
        return _TemplateCache(pattern="cautious-%s.cache")
    return None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        bytecode_cache=_template_cache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clip=wording.clip,
        count=wording.count,
        counted=wording.counted,
        listing=wording.listing,
        number=wording.number,
        percent=wording.percent,
    )
    return environment
