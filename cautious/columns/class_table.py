"""The table of classes: which were renamed or merged, their groups, and their order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..errors import InputError, quote, quote_all
from ..io.locations import Location
from ..io.small_tables import read_small_table
from . import cells, numbers, passthrough
from .chunks import decimal_mark
from .names import locate, require
from .wording import listing

COLUMNS = ("class", "same_as", "group", "rank")
_FORM = "It needs a row for each label in the column class, and any of same_as, group and rank."


@dataclass(frozen=True)
class ClassRow:
    """Models store these fields under these names."""

    name: str
    same_as: str | None = None
    group: str | None = None
    rank: float | None = None


class Groups(NamedTuple):
    names: np.ndarray  # (G,)
    codes: np.ndarray  # (M,): each class's position in `names`


@dataclass(frozen=True)
class ClassTable:
    """Its names match labels of any type and spelling. A class need not be listed."""

    rows: tuple[ClassRow, ...] = ()

    @classmethod
    def read(cls, source: str | Location | None) -> Self:
        """With no `source`, an empty table."""
        if source is None:
            return cls()
        what = f"The table of classes {source}"
        table, _ = read_small_table(Location.parse(source), what, "--classes", _FORM, COLUMNS[:1])
        return cls.of(table, what)

    @classmethod
    def of(cls, table: pa.Table, what: str) -> Self:
        """Refuses rows that contradict each other. `what` names the table in an error."""
        require(table.column_names, COLUMNS[:1], what, _FORM)
        positions = locate(table.column_names, COLUMNS, what)
        names, same_as, groups, ranks = (_texts(table, at) for at in positions)
        if positions[3] is not None:
            mark = decimal_mark(table.field(positions[3]))
            values = numbers.read_numbers(table.column(positions[3]), mark).values
        rows = {}
        for at, name in enumerate(names):
            if name is None and (same_as[at] or groups[at] or ranks[at]):
                raise InputError(
                    f"{what} has no class in row {at + 1}. Name it, or remove the row."
                )
            if ranks[at] is not None and not np.isfinite(values[at]):
                raise InputError(
                    f"{what} has the rank {quote(ranks[at])} in row {at + 1} ({quote(name)}). "
                    "A rank must be a number, such as 1 for the lowest grade."
                )
            if name is not None:
                target = None if same_as[at] == name else same_as[at]
                rank = None if ranks[at] is None else float(values[at])
                rows[at + 1] = ClassRow(name, target, groups[at], rank)
        found = cls(tuple(rows.values()))
        found._check(what, list(rows))
        return found

    def to_arrow(self) -> pa.Table:
        columns = zip(*(vars(row).values() for row in self.rows), strict=True)
        return pa.table(dict(zip(COLUMNS, map(list, columns), strict=False)))

    def updated(self, newer: "ClassTable") -> "ClassTable":
        """The newer table, with the renames that it is silent on. Where it has no groups at all, or
        no ranks, those stay too."""
        if not self.rows or not newer.rows:
            return newer if newer.rows else self
        own = pa.array([row.name for row in self.rows])
        has_groups = any(row.group for row in newer.rows)
        has_ranks = any(row.rank is not None for row in newer.rows)
        kept = (
            replace(
                row,
                same_as=None if is_listed else row.same_as,
                group=None if has_groups else row.group,
                rank=None if has_ranks else row.rank,
            )
            for row, is_listed in zip(self.rows, newer.lists(own), strict=True)
        )
        return ClassTable((*newer.rows, *(row for row in kept if row != ClassRow(row.name))))

    def only_renames(self) -> "ClassTable":
        return ClassTable(
            tuple(ClassRow(row.name, row.same_as) for row in self.rows if row.same_as)
        )

    @property
    def has_renames(self) -> bool:
        return bool(self._targets)

    def lists(self, labels: pa.Array) -> np.ndarray:
        """bool (n,): the labels that it names, as a class or in `same_as`."""
        return cells.find_labels(labels, self._names) >= 0

    def renames(self, label: str) -> bool:
        at = cells.find_labels(pa.array([label]), self._names)[0] if self._targets else -1
        return at >= 0 and self._names[at].as_py() in self._targets

    def current_names(self, labels: pa.Array, decimal: str | None = None) -> pa.Array:
        """Each label as text, under the name that its `same_as` leads to."""
        found, own = cells.find_labels(labels, self._names, decimal), cells.tidy(labels).to_pylist()
        ends = [self._end(name) for name in self._names.to_pylist()]
        names = (ends[at] if at >= 0 else label for at, label in zip(found, own, strict=True))
        return pa.array(names, pa.string())

    def heirs(self, classes: pa.Array) -> np.ndarray:
        """(M,): for each class of a model, the one that now answers for it.

        That is itself, unless it has been merged with another since the model was trained.
        """
        current, own = self.current_names(classes).to_pylist(), cells.tidy(classes).to_pylist()
        first: dict[str, int] = {}
        for at in sorted(range(len(own)), key=lambda at: own[at] != current[at]):
            first.setdefault(current[at], at)
        return np.array([first[name] for name in current], np.int64)

    def renamed(self, classes: pa.Array) -> pa.Array:
        """A model's classes under their current names, where those fit the classes' type."""
        names = passthrough.convert(self.current_names(classes), classes.type)[0]
        old = cells.as_text(classes).to_pylist()
        is_new = np.array([self.renames(name) for name in old]) & cells.flags(names.is_valid())
        is_new &= self.heirs(classes) == np.arange(len(classes))
        return pa.concat_arrays([classes, names]).take(np.arange(len(old)) + len(old) * is_new)

    def groups(self, classes: pa.Array) -> Groups | None:
        """None if no class has a group. Else one that has none is a group of its own."""
        current = self.current_names(classes).to_pylist()
        found = [self._facts.get(name, ClassRow(name)).group for name in current]
        if not any(found):
            return None
        names = [group or name for group, name in zip(found, current, strict=True)]
        return Groups(*np.unique(np.array(names, dtype=object), return_inverse=True))

    def grades(self, classes: pa.Array) -> np.ndarray:
        """The positions of the classes that have a rank, from the lowest rank to the highest."""
        current, heirs = self.current_names(classes).to_pylist(), self.heirs(classes)
        ranks = [self._facts.get(name, ClassRow(name)).rank for name in current]
        ranked = [
            (rank, at) for at, rank in enumerate(ranks) if rank is not None and heirs[at] == at
        ]
        return np.array([at for _, at in sorted(ranked)], np.int64)

    def order(self, classes: pa.Array) -> np.ndarray:
        """(M,): the positions of all classes as a page lists them: the grades, then the others."""
        grades = self.grades(classes)
        return np.concatenate([grades, np.setdiff1d(np.arange(len(classes)), grades)])

    @cached_property
    def _names(self) -> pa.Array:
        names = [*(row.name for row in self.rows), *self._targets.values()]
        return pa.array(dict.fromkeys(names), pa.string())

    @cached_property
    def _targets(self) -> dict[str, str]:
        """For each renamed class, its `same_as` in the spelling of that class's own row."""
        names = list(dict.fromkeys(row.name for row in self.rows))
        renamed = [row for row in self.rows if row.same_as is not None]
        wanted = pa.array([row.same_as for row in renamed], pa.string())
        targets = {}
        for row, at in zip(
            renamed, cells.find_labels(wanted, pa.array(names, "string")), strict=True
        ):
            targets[row.name] = names[at] if at >= 0 and names[at] != row.name else str(row.same_as)
        return targets

    @cached_property
    def _facts(self) -> dict[str, ClassRow]:
        """For each current name, its group and rank: its own, or else those of a former name."""
        facts: dict[str, ClassRow] = {}
        for row in sorted(self.rows, key=lambda row: row.name in self._targets):
            name = self._end(row.name)
            known = facts.get(name, row)
            rank = row.rank if known.rank is None else known.rank
            facts[name] = ClassRow(name, None, known.group or row.group, rank)
        return facts

    def _end(self, name: str) -> str:
        return self._chain(name)[-1]

    def _chain(self, name: str) -> list[str]:
        """The names that `same_as` leads through, until it ends or would repeat one."""
        chain = {name: None}
        while (name := self._targets.get(name, name)) not in chain:
            chain[name] = None
        return list(chain)

    def _check(self, what: str, numbers: Sequence[int]) -> None:
        """`numbers` are the rows' places in the file."""
        numbered = list(zip(numbers, self.rows, strict=True))

        def refuse(fault: str, rows: list[tuple[int, ClassRow]], remedy: str) -> InputError:
            shown = listing([f"{number} ({quote(row.name)})" for number, row in rows], 12)
            return InputError(f"{what} {fault}, in rows {shown}. {remedy}")

        for name in self._targets:
            if (chain := self._chain(name))[-1] in self._targets:
                cycle = chain[chain.index(self._targets[chain[-1]]) :]
                rows = [(number, row) for number, row in numbered if row.name in cycle]
                remedy = "Leave same_as empty for the name that is in use now."
                raise refuse("has a cycle in same_as", rows, remedy)
        by_name, by_end = defaultdict(list), defaultdict(list)
        for number, row in numbered:
            by_name[row.name].append((number, row))
            by_end[self._end(row.name)].append((number, row))
        for name, rows in by_name.items():
            for field in ("same_as", "rank"):
                if len({getattr(row, field) for _, row in rows} - {None}) > 1:
                    raise refuse(f"gives {quote(name)} more than one {field}", rows, "Keep one.")
        for name, rows in by_end.items():
            if len(groups := sorted({row.group for _, row in rows if row.group})) > 1:
                fault = f"puts the class {quote(name)} in two groups, {quote_all(groups)}"
                remedy = "A class has one group, which its former names share."
                raise refuse(fault, [one for one in rows if one[1].group], remedy)
        by_rank = defaultdict(list)
        for name, facts in self._facts.items():
            by_rank[facts.rank].append(name)
        for rank, names in by_rank.items():
            if rank is not None and len(names) > 1:
                rows = [one for name in names for one in by_end[name] if one[1].rank == rank]
                remedy = "Give each class a rank of its own, or merge them with same_as."
                raise refuse(f"has equal ranks, {rank:g}", rows, remedy)


NO_TABLE = ClassTable()


def _texts(table: pa.Table, position: int | None) -> list[str | None]:
    if position is None:
        return [None] * len(table)
    text = cells.tidy(table.column(position))
    return cells.blank_out(text, cells.is_blank(text, ("", "null", "nan", "<na>"))).to_pylist()
