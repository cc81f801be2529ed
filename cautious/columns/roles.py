"""What scoring must know of the training input, beyond its features."""

from typing import NotRequired

from typing_extensions import TypedDict


class Roles(TypedDict):
    """Names are as the user spelt them, so that results do not follow a file's spelling.
    Types are Arrow's, as text."""

    label: str
    label_type: str
    id: str | None
    id_type: str | None
    signatures: list[tuple[int, int, int, str]]  # of the training files
    # Of all the training rows with an id, the share that repeat an earlier row's; from format 3
    repeated_id_share: NotRequired[float | None]
    # The rest is for `train --like`, and from format 3.
    drop: NotRequired[list[str]]
    group: NotRequired[str | None]
    time: NotRequired[str | None]
    weight: NotRequired[str | None]
    text: NotRequired[dict[str, bool | int | str | None]]  # the fields of `TextOptions`
