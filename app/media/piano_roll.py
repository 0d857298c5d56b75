"""Notes as a picture."""

import io

import numpy as np
from PIL import Image, ImageDraw

from app.media.notes import Notes

KEY_PX, LEFT_PX, BOTTOM_PX = 6, 32, 20
PX_PER_S, WIDTH_RANGE_PX = 50, (600, 6000)
BLACK_KEYS = (1, 3, 6, 8, 10)
PAPER, STRIPE, RULE, INK = "#ffffff", "#f2f4f2", "#d5dad5", "#3c463f"
SOFT, LOUD = np.array([150, 210, 175]), np.array([8, 84, 52])


def draw_piano_roll(notes: Notes) -> bytes:
    """A PNG with time to the right, pitch upwards and louder notes darker."""
    low, high = int(notes.pitch.min(initial=48)) - 2, int(notes.pitch.max(initial=72)) + 2
    length_s = max(notes.end_s, 1)
    width = int(np.clip(length_s * PX_PER_S, *WIDTH_RANGE_PX))
    height, scale = (high - low + 1) * KEY_PX, width / length_s
    image = Image.new("RGB", (LEFT_PX + width + 8, height + BOTTOM_PX), PAPER)
    draw = ImageDraw.Draw(image)
    for pitch in range(low, high + 1):
        top = (high - pitch) * KEY_PX
        if pitch % 12 in BLACK_KEYS:
            draw.rectangle((LEFT_PX, top, image.width, top + KEY_PX - 1), STRIPE)
        elif pitch % 12 == 0:
            draw.text((6, top - 3), f"C{pitch // 12 - 1}", INK)
    step_s = next((s for s in (1, 5, 15, 60, 300) if s * scale >= 60), int(60 / scale) + 1)
    for time_s in range(0, int(length_s) + 1, step_s):
        left = LEFT_PX + time_s * scale
        draw.line((left, 0, left, height + 4), RULE)
        draw.text((left + 3, height + 4), f"{time_s // 60}:{time_s % 60:02}", INK)
    colours = [tuple(c) for c in np.linspace(SOFT, LOUD, 128).astype(int).tolist()]
    for onset_s, offset_s, pitch, velocity, _ in notes.rows():
        left, top = LEFT_PX + onset_s * scale, (high - pitch) * KEY_PX
        right = max(LEFT_PX + offset_s * scale - 2, left + 1)
        draw.rectangle((left, top, right, top + KEY_PX - 2), colours[velocity])
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
