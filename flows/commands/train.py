from typing import Any

from cautious.jobs.options.train import TrainOptions

from ..declaring import command
from ..launch import launch


@command(TrainOptions)
def train(keywords: dict[str, Any]) -> None:
    """Train a model on labelled rows, and make it the current one in its folder."""
    launch("train", keywords)
