"""A made-up month of a shop's support tickets, in which things change. It is seeded by the day."""

import random
from datetime import date, timedelta
from typing import NamedTuple

DAYS = [date(2026, 3, day) for day in range(1, 32)]
NEW_REGION, EMPTY_DELIVERY, NEW_RULE = date(2026, 3, 5), date(2026, 3, 7), date(2026, 3, 10)
_PAST_DAYS, _PAST_TICKETS_A_DAY, _TICKETS_A_DAY = 56, 40, 600
_RENTAL_SHARE = 0.08

SUBJECTS = {
    "billing": [
        "I was charged twice for the {item}",
        "the invoice for my {item} shows the wrong tax",
        "my card was declined but the money is gone",
        "please send a receipt for the {item}",
        "the discount code was not applied",
    ],
    "delivery": [
        "my {item} has not arrived",
        "the tracking page has not changed for days",
        "the courier left the {item} at the wrong door",
        "can the parcel come on another day",
        "one box of two is missing",
    ],
    "returns": [
        "I want to send the {item} back",
        "the {item} is the wrong colour",
        "I need a return label for the {item}",
        "can I exchange the {item} for a larger one",
        "I ordered the {item} by mistake",
    ],
    "repairs": [
        "the {item} will not switch on",
        "my {item} makes a rattling noise",
        "is the {item} still under warranty",
        "the {item} gets hot and stops",
        "I need a spare part for the {item}",
    ],
}
# Either queue may get these, so no model can be sure of them.
SHARED_SUBJECTS = {
    "where is my refund for the {item}": ["billing", "returns"],
    "the {item} came with a crack in it": ["delivery", "returns"],
    "the {item} broke in the first week": ["repairs", "returns"],
    "I paid for express shipping and it was late": ["billing", "delivery"],
}
# From `NEW_RULE` on, these go to a queue of their own.
EXCHANGES = {
    "the {item} is the wrong colour",
    "can I exchange the {item} for a larger one",
    "one box of two is missing",
    "is the {item} still under warranty",
    "the {item} will not switch on",
}
# From `NEW_REGION` on, the shop rents things out there.
RENTAL_SUBJECTS = {
    "billing": ["rental deposit still held", "lease instalment went up"],
    "delivery": ["rental locker pin rejected", "lease drop-off slot never confirmed"],
    "returns": ["ending our rental early", "lease expired, collect it"],
    "repairs": ["rental unit leaking", "lease servicing overdue"],
}
PRICES = {"kettle": 35, "lamp": 50, "blender": 80, "heater": 120, "printer": 190, "vacuum": 260}
OPENINGS = ["", "", "Hello, ", "Hi, ", "Urgent: ", "Second request: ", "Good morning, "]
ENDINGS = ["", "", ".", ", please help", ", thanks", ". What now?", ". Please call me."]


class Ticket(NamedTuple):
    ticket: str
    opened: date
    subject: str
    channel: str
    region: str
    amount: str
    queue: str


def past_tickets() -> list[Ticket]:
    days = (DAYS[0] - timedelta(back) for back in range(_PAST_DAYS, 0, -1))
    return [ticket for day in days for ticket in _tickets(day, _PAST_TICKETS_A_DAY)]


def tickets_of(day: date) -> list[Ticket]:
    return _tickets(day, 0 if day == EMPTY_DELIVERY else _TICKETS_A_DAY)


def _tickets(day: date, n_tickets: int) -> list[Ticket]:
    rng = random.Random(day.toordinal())
    return [_ticket(rng, f"T{day:%m%d}-{number:03}", day) for number in range(n_tickets)]


def _ticket(rng: random.Random, name: str, opened: date) -> Ticket:
    item = rng.choice(list(PRICES))
    queue = rng.choices(list(SUBJECTS), [3, 3, 2, 2])[0]
    region = rng.choice(["north", "south", "east", "west"])
    if opened >= NEW_REGION and rng.random() < _RENTAL_SHARE:
        subject, region = rng.choice(RENTAL_SUBJECTS[queue]), "islands"
    elif rng.random() < 0.3:
        subject, queues = rng.choice(list(SHARED_SUBJECTS.items()))
        queue = rng.choice(queues)
        if "repairs" in queues and rng.random() < 0.6:
            queue = "repairs" if PRICES[item] > 100 else "returns"
    else:
        subject = rng.choice(SUBJECTS[queue])
    phone_weight = 4 if queue == "repairs" else 1
    channel = rng.choices(["email", "chat", "phone"], [3, 2, phone_weight])[0]
    if opened >= NEW_RULE and subject in EXCHANGES:
        queue = "exchanges"
    if rng.random() < 0.02:  # filed in any queue
        queue = rng.choice(list(SUBJECTS))
    text = rng.choice(OPENINGS) + subject.format(item=item) + rng.choice(ENDINGS)
    amount = f"{PRICES[item] * rng.uniform(0.7, 1.3):.2f}" if rng.random() < 0.95 else ""
    return Ticket(name, opened, text, channel, region, amount, queue)
