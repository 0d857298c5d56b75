"""The tasks of a fusion. Apart from `tasks`, because POT takes a second to import."""

from collections.abc import Sequence
from pathlib import Path

from app.analysis.tasks import Answer, notes_in, rendered
from app.media.limits import Limits
from app.media.notes import Score
from app.transcription.fusion import Part, fuse
from app.vocabulary import Engine, NoteFormat


def fusion_input(path: Path, limits: Limits, engine: Engine) -> Score:
    return notes_in(path, limits, engine, tables=True)


def fusion(
    scores: Sequence[Score],
    names: Sequence[str],
    weights: Sequence[float],
    engine: Engine,
    form: NoteFormat,
) -> tuple[bytes, Answer]:
    fused = fuse([item.notes for item in scores], weights, [item.recorded_s for item in scores])
    inputs, warnings = [], []
    for index, (name, item, part) in enumerate(zip(names, scores, fused.parts, strict=True)):
        inputs.append(
            {
                "name": name,
                "note_count": len(item.notes),
                "weight": weights[index],
                **_described(part),
            }
        )
        told = [*item.warnings, *([f"It was left out: {part.left_out}."] if part.left_out else [])]
        warnings += [f"Input {index + 1} ({name}): {text}" for text in told]
    if fused.notes_before_start:
        warnings.append(
            f"{fused.notes_before_start} notes from before the first input's start were dropped."
        )
    return rendered(
        fused.notes, form, {"inputs": inputs, "model_version": engine.version, "warnings": warnings}
    )


def _described(part: Part) -> Answer:
    return {
        "used": part.left_out is None,
        "left_out": part.left_out,
        "offset_s": part.clock and round(part.clock.offset_s, 4),
        "drift": part.clock and round(part.clock.drift, 7),
        "distance": part.distance and round(part.distance, 4),
    }
