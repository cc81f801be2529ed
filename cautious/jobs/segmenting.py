"""The segments of a night that is being scored. Workers read its staged predictions for them."""

from copy import deepcopy

import numpy as np
import pyarrow as pa

from ..cluster.connection import Cluster, in_order
from ..columns.cells import flags
from ..columns.labels import class_codes
from ..columns.names import require
from ..io.locations import Location
from ..metrics import UNKNOWN, UNLABELLED
from ..nights.segments import Segments, ValueCounts, count_values, shortfalls
from ..progress import warn
from .answers import Assignment

_FILES_A_TASK = 8  # so that the driver has few totals to add up


def segments_table(cluster: Cluster, assignment: Assignment, parts: list[str]) -> pa.Table | None:
    """`parts` name the files of `predictions`. None without --by."""
    request, names = assignment.request, assignment.choices.by
    if not names:
        return None
    places = require(request.passthrough, names, "The result", "")
    by = {
        n: request.output_name(request.passthrough[at]) for n, at in zip(names, places, strict=True)
    }
    files = [assignment.work.staged(name) for name in parts]
    tasks = [files[at : at + _FILES_A_TASK] for at in range(0, len(files), _FILES_A_TASK)]
    empty = Segments(by, in_order(cluster.as_completed(_count, by, tasks)))
    segments = deepcopy(empty)
    for some in in_order(cluster.as_completed(_total, (assignment, empty), tasks)):
        segments.merge(some)
    found = segments.table(assignment.model.promise)
    for sentence in shortfalls(found):
        warn(sentence)
    return found


def _count(by: dict[str, str], files: list[Location]) -> ValueCounts:
    return count_values(by, (file.read_table(list({*by.values()})) for file in files))


def _total(shared: tuple[Assignment, Segments], files: list[Location]) -> Segments:
    assignment, segments = shared[0], deepcopy(shared[1])
    request, model = assignment.request, assignment.model
    for table in (file.read_table() for file in files):
        truth = np.where(flags(table["u65"].is_valid()), UNKNOWN, UNLABELLED)
        if request.label:
            labels = table[request.output_name(request.label)]
            codes = class_codes(labels, request.classes, None, model.class_table)
            truth = np.where(codes >= 0, codes, truth)
        segments.add(table, truth, request.classes, assignment.costs, model.groups)
    return segments
