"""Write the README's made-up support tickets: `python make.py [FOLDER]`."""

import csv
import random
import sys
from datetime import date, timedelta
from pathlib import Path

from cautious.jobs.demo_tickets import (
    ENDINGS,
    OPENINGS,
    PRICES,
    RENTAL_SUBJECTS,
    SHARED_SUBJECTS,
    SUBJECTS,
)

COLUMNS = ["ticket", "opened", "subject", "channel", "region", "amount"]
MONDAY = date(2026, 3, 2)


def make_ticket(rng: random.Random, number: int, opened: date, rental_share: float) -> dict:
    item = rng.choice(list(PRICES))
    queue = rng.choices(list(SUBJECTS), [3, 3, 2, 2])[0]
    region = rng.choice(["north", "south", "east", "west"])
    if rng.random() < rental_share:
        subject, region = rng.choice(RENTAL_SUBJECTS[queue]), "islands"
    elif rng.random() < 0.2:
        subject, queues = rng.choice(list(SHARED_SUBJECTS.items()))
        queue = rng.choice(queues)
        if "repairs" in queues and rng.random() < 0.6:
            queue = "repairs" if PRICES[item] > 100 else "returns"
    else:
        subject = rng.choice(SUBJECTS[queue])
    phone_weight = 4 if queue == "repairs" else 1
    channel = rng.choices(["email", "chat", "phone"], [3, 2, phone_weight])[0]
    if rng.random() < 0.02:  # filed in any queue
        queue = rng.choice(list(SUBJECTS))
    return {
        "ticket": f"T{number:04}",
        "opened": opened,
        "subject": rng.choice(OPENINGS) + subject.format(item=item) + rng.choice(ENDINGS),
        "channel": channel,
        "region": region,
        "amount": f"{PRICES[item] * rng.uniform(0.7, 1.3):.2f}" if rng.random() < 0.95 else "",
        "queue": queue,
    }


def write(file: Path, tickets: list[dict], columns: list[str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(tickets)


def main(folder: Path) -> None:
    rng = random.Random(0)
    days = sorted(MONDAY - timedelta(rng.randint(1, 56)) for _ in range(1000))
    past = [make_ticket(rng, number, day, 0) for number, day in enumerate(days)]
    write(folder / "training" / "past.csv", past, [*COLUMNS, "queue"])
    for night, rental_share in enumerate([0, 0.3, 0.3, 0.3]):
        day, first = MONDAY + timedelta(night), 1000 * (night + 1)
        tickets = [make_ticket(rng, first + n, day, rental_share) for n in range(300)]
        write(folder / "nights" / f"{day}.csv", tickets, COLUMNS)
        write(folder / "labels" / f"{day}.csv", tickets, ["ticket", "queue"])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
