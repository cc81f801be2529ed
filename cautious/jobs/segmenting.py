"""The segments of a night that is being scored, from its staged predictions."""

import numpy as np
import pyarrow as pa

from ..columns.cells import flags
from ..columns.labels import class_codes
from ..columns.names import require
from ..metrics import UNKNOWN, UNLABELLED
from ..nights.segments import Segments, shortfalls
from ..progress import warn
from .answers import Assignment


def segments_table(assignment: Assignment, parts: list[str]) -> pa.Table | None:
    """`parts` name the files of `predictions`. None without --by."""
    request, model, names = assignment.request, assignment.model, assignment.choices.by
    if not names:
        return None
    places = require(request.passthrough, names, "The result", "")
    by = {
        n: request.output_name(request.passthrough[at]) for n, at in zip(names, places, strict=True)
    }
    files = [assignment.work.staged(name) for name in parts]
    segments = Segments(by, (file.read_table(list({*by.values()})) for file in files))
    for table in (file.read_table() for file in files):
        truth = np.where(flags(table["u65"].is_valid()), UNKNOWN, UNLABELLED)
        if request.label:
            labels = table[request.output_name(request.label)]
            codes = class_codes(labels, request.classes, None, model.class_table)
            truth = np.where(codes >= 0, codes, truth)
        segments.add(table, truth, request.classes, assignment.costs, model.groups)
    found = segments.table(model.promise)
    for sentence in shortfalls(found):
        warn(sentence)
    return found
