"""The options of `evaluate`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

from .base import Flag, Options
from .shared import ClusterOptions, FileOptions, Label, Out, Overwrite, PathLike
from .train import TrainingOptions


def _as_rivals(rivals: Any) -> Any:
    """Text and numbers are read as any switch's. Python may also give classifiers."""
    return TypeAdapter(bool).validate_python(rivals) if isinstance(rivals, str | int) else rivals


class EvaluateOptions(Options):
    """Cross-validate the method against its baselines and rivals, and write a report."""

    data: Annotated[
        Any,
        Flag(
            "DATA...",
            "One or more data sets, each a file, a folder, a glob or an s3:// address.",
            accepts=PathLike | Sequence[PathLike],
            command_type=list[str],
            is_argument=True,
            is_path=True,
        ),
    ]
    label: Label
    out: Out
    folds: Annotated[int | None, Flag("N", "5 stratified; with --preset paper, 10 shuffled.")] = (
        None
    )
    repeats: Annotated[int | None, Flag("N", "1; with --preset paper, 10.")] = None
    rivals: Annotated[
        Any,
        BeforeValidator(_as_rivals),
        Flag(
            None,
            "Add a random forest, an SVM and logistic regression.",
            accepts=bool | Mapping[str, Any] | Sequence[Any],
            command_type=bool,
        ),
    ] = False
    overwrite: Overwrite = False
    training: TrainingOptions
    files: FileOptions
    cluster: ClusterOptions
