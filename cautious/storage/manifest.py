"""What `_manifest.json` says of a result of `score`. The fields' names are the stored ones."""

import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, JsonValue, ValidationError

from ..columns.names import name_key
from ..decisions.following import Lesson
from ..errors import InputError
from ..io.locations import Location
from ..nights.new_classes import NewClass
from ..nights.summaries import Stamp, Summary
from .formats import damaged, read_document
from .results import MANIFEST, Document, read_manifest

if TYPE_CHECKING:
    from ..model.fitted import Model


class ScoringChoices(BaseModel, frozen=True):
    """All that shapes a result, besides the input and the model."""

    keep: list[str]
    detail: Literal["sets", "preorder", "pairs"]
    prove_optimal: bool
    csv: bool
    day: datetime.date | None
    text: dict[str, JsonValue]  # the keywords of `TextOptions`
    # A later option has a default that means "as before".
    caution: float | None = None
    probabilities: bool = False
    because: int | None = None
    costs: str | None = None  # a digest of the costs
    audit: float | None = None
    follow: str | None = None
    no_follow: bool = False
    accept_accuracy: float | None = None
    classes: str | None = None  # a digest of the newer table of classes
    by: list[str] = []
    cost_scale: str | None = None

    @property
    def kept(self) -> list[str]:
        """The input's columns that the result passes on: also those that other options read."""
        kept = {name_key(name) for name in self.keep}
        others = {name_key(name): name for name in (*self.by, self.cost_scale) if name}
        return [*self.keep, *(name for key, name in others.items() if key not in kept)]

    def applied_to(self, model: "Model") -> "Model":
        model = model if self.caution is None else model.with_settings(caution=self.caution)
        return model if self.accept_accuracy is None else model.with_promise(self.accept_accuracy)

    def stored(self) -> dict[str, JsonValue]:
        """Without the later options that are not in use, so that a night keeps its `run_id`."""
        return self.model_dump(mode="json", exclude_defaults=True)


class FollowedNight(BaseModel):
    day: datetime.date | None
    folder: str
    model_id: str
    run_id: str
    n_labels: int


class Followed(BaseModel):
    """What a night learnt, and from which labels."""

    lesson: Lesson
    nights: list[FollowedNight]  # the newest first
    new_classes: list[NewClass]


class Timings(BaseModel):
    began: str
    total_seconds: float
    step_seconds: dict[str, float]
    rows_per_second: float


class ScoringDetails(BaseModel):
    """What the job gives to `ResultFolder.publish`."""

    job: Literal["score"]
    data: str
    model: str
    model_id: str
    options: ScoringChoices
    settings: dict[str, JsonValue]  # the model's, for people
    versions: dict[str, str]
    timings: Timings
    summary: Summary
    drift_findings: list[str]
    n_pieces: int
    n_unproven: int
    warnings: list[str]
    incomplete: list[str] | None = None  # for the gate `complete`
    followed: Followed | None = None
    inputs: list[dict[str, JsonValue]]  # each is `SourceFile.to_json`
    input_digests: dict[str, str] = {}  # by path

    def stored(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", exclude_defaults=True)


class ScoringManifest(ScoringDetails):
    run_id: str
    files: dict[str, int]  # the size of each

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.model_id, self.run_id, self.options.day)


def read_scoring_manifest(out: Location) -> ScoringManifest:
    """The manifest of a whole result of `score`."""
    document = read_manifest(out)
    if document.get("job") != "score":
        raise InputError(f"{out} is no result of `cautious score`. Give the --out of one.")
    return _parse(out, document)


def peek_scoring_manifest(out: Location, remedy: str = "") -> ScoringManifest | None:
    """Without a check of the files that it lists. None for the result of another job."""
    document = read_document(out / MANIFEST, (), remedy)
    return _parse(out, document) if document.get("job") == "score" else None


def _parse(out: Location, document: Document) -> ScoringManifest:
    try:
        return ScoringManifest.model_validate(document)
    except ValidationError as error:
        cause = f"its '{error.errors()[0]['loc'][0]}' is malformed"
        raise damaged(out / MANIFEST, cause, "Move the folder away, and score again.") from None
