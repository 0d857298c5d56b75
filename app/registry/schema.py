"""What is recorded of a version: its scores, its learning curve and the gate's verdict."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field


class Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class LabelScores(Finite):
    precision: float = Field(description="The share of tracks given this label that have it.")
    recall: float = Field(description="The share of tracks with this label that were given it.")
    files: int


class Scores(Finite):
    """`macro_precision`, `macro_f` and `auc` are means over the labels."""

    files: int
    accuracy: float
    balanced_accuracy: float
    # The first release stored these two without the word.
    macro_precision: float = Field(validation_alias=AliasChoices("macro_precision", "precision"))
    macro_f: float = Field(validation_alias=AliasChoices("macro_f", "f"))
    calibration_error: float
    auc: float | None = None
    labels: dict[str, LabelScores] = {}


class Metrics(BaseModel):
    out_of_fold: Scores | None = Field(None, description="On its training data, in folds.")
    held_out: Scores | None = Field(None, description="On those of your labels that the gate held.")


class CurvePoint(Finite):
    round: int
    pseudo_labels: int
    threshold: float | None
    balanced_accuracy: float | None = Field(
        description="On your held-out labels, if there are enough."
    )
    text_auc: float | None = Field(None, description="Or else against the text of other artists.")


class Tally(Finite):
    found: int = Field(description="Targets that it gave their own label.")
    false_alarms: int = Field(
        description="Tracks that it wrongly called live, or gave a wrong name."
    )


class Decisions(Finite):
    targets: int = Field(description="The tested tracks that are live, or by a known composer.")
    active: Tally
    candidate: Tally
    better_in: float = Field(description="The share of resamples that the candidate won.")


class Gate(Finite):
    passed: bool
    reason: str = Field(description="What it finds, what it gets wrong, and what to do next.")
    tracks: int
    active: float | None = Field(description="Balanced accuracy of the version active then.")
    candidate: float | None
    judged_by: Literal["labels", "text"] = Field(
        "labels", description="Against your held-out labels, or against hidden text."
    )
    decisions: Decisions | None = Field(
        None, description="Null without a test, and from release 0.2, whose `text` scores are AUCs."
    )


class Description(Finite):
    note: str | None = None
    classes: list[str]
    members: list[str]
    extractors: list[str]
    words: dict[str, float] = Field(
        {}, description="Words that mark live tracks in your catalogue, with their log odds."
    )
    head_weight: float | None = Field(
        None, description="How much live/studio's co-trained head counts. At 0 it learned nothing."
    )
    metrics: Metrics
    trained_on: dict[str, int] = Field(description="How many tracks, by kind of label.")
    parameters: dict[str, Any] = {}
    curve: list[CurvePoint] = []
    gate: Gate | None = None
