"""The `compare` flow, which sets a candidate against the current model."""

from cautious.jobs import comparing

from .wrapping import flow_of

compare = flow_of(comparing.compare, "compare")
