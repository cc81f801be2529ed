"""The tutorial's month. It stands in for a shop's export, its schedule and its people."""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from ..columns.wording import counted, percent
from ..errors import InputError, quote
from ..io.locations import Location
from ..nights.record import NightRecord
from ..nights.standing import estimate_of, standing
from ..progress import Table, progress, say, show
from ..report.answers import interval_text
from ..storage.history import read_folder
from ..storage.labelled import has_late_labels
from ..storage.results import SUCCESS
from .demo_tickets import DAYS, Ticket, past_tickets, tickets_of
from .labelling import report
from .quiet import quietly
from .reviewing import review
from .scoring import score

_ID, _LABEL, _PAST = "ticket", "queue", "data/past.csv"


def start_month(folder: Path) -> None:
    """Write the past tickets with their queues, and deliver the first night."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give a new folder with --out.")
    _write(folder / _PAST, [Ticket._fields, *past_tickets()])
    say(f"Wrote {folder / _PAST}, and the first night: {_deliver(folder, DAYS[0])}")


def fill_labels(file: Path) -> None:
    """Give each ticket of a review file its true queue, as people would."""
    try:
        header, *rows = csv.reader(io.StringIO(file.read_text("utf-8-sig")))
        at_id, at_label, at_day = map(header.index, (_ID, _LABEL, "opened"))
        days = {date.fromisoformat(row[at_day][:10]) for row in rows}
        queues = {ticket.ticket: ticket.queue for day in days for ticket in tickets_of(day)}
        for row in rows:
            row[at_label] = queues[row[at_id]]
    except (OSError, ValueError, LookupError, csv.Error):
        raise InputError(
            f"{file} is no CSV file that `cautious review` wrote for the demo's tickets."
        ) from None
    _write(file, [header, *rows])
    say(f"Filled in {counted(len(rows), 'queue')} in {file}")


def play_until(folder: Path, last_day: str) -> None:
    """Score, review and label the nights up to that day that need it, and deliver the next."""
    days = [day for day in DAYS if str(day) <= last_day]
    if last_day not in map(str, DAYS):
        raise InputError(
            f"--until takes a day from {DAYS[0]} to {DAYS[-1]}, not {quote(last_day)}."
        )
    if not (folder / _PAST).exists() or not (folder / "model").exists():
        raise InputError(
            f"{folder.absolute()} must hold the demo's {_PAST} and a model in model/. Run "
            "`cautious demo --month`, and train in that folder."
        )
    lines = []
    with progress("Playing nights", len(days)) as advance:
        for day in days:
            out = folder / "results" / str(day)
            if not has_late_labels(Location.parse(out)):
                lines.append(_play(folder, day, out))
            advance(1)
    show(Table("Nights played", lines, ["day", "accepted", "right of those", "promise"]))
    for day in DAYS[len(days) :][:1]:
        say(f"The next night is in {_deliver(folder, day)}")


def _play(folder: Path, day: date, out: Path) -> list[str]:
    work, result = folder / "work" / f"{day}.csv", Location.parse(out)
    if not (out / SUCCESS).exists():
        with quietly(), suppress(InputError):  # it leaves its trace, as on a schedule
            score(_deliver(folder, day), folder / "model", out, day=day)
    if (out / SUCCESS).exists():
        with quietly():
            if not work.exists():
                review(out, to=work, aim="audit")
            fill_labels(work)
            report(out, labels=work, on=_ID)
    night = read_folder(result, result.parent)
    if not isinstance(night, NightRecord):
        return [str(day), "", "", f"no result: {night and night.state}"]
    right = interval_text(estimate_of(night, "accepted"))
    return [str(day), percent(night.through_share), right, standing(night)]


def _deliver(folder: Path, day: date) -> Path:
    file = folder / "data" / f"{day}.csv"
    if not file.exists():
        _write(file, [row[:-1] for row in (Ticket._fields, *tickets_of(day))])
    return file


def _write(file: Path, rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    Location.parse(file).write_bytes(text.getvalue().encode())
