"""How the library hands out independent work without knowing who runs it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    """Return `[function(shared, item) for item in items]`, computed anywhere.

    `shared` may be large, so a cluster should send it to each worker once. `title` names the work
    in progress reports.
    """

    def __call__(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Sequence[Item],
        title: str,
    ) -> list[Result]: ...


def in_process(
    function: Callable[[Any, Item], Result], shared: Any, items: Sequence[Item], title: str
) -> list[Result]:
    """The `Executor` that does all the work here, in order."""
    return [function(shared, item) for item in items]
