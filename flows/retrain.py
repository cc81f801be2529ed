"""The `retrain` flow, for a weekly deployment."""

from cautious.jobs import retraining

from .wrapping import flow_of

retrain = flow_of(retraining.retrain, "retrain")
