"""The `history` flow."""

from cautious.jobs import charting

from .wrapping import flow_of

history = flow_of(charting.history, "history")
