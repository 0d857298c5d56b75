"""Keeping operating points up with the catalogue as it changes."""

import time

from app.analyses import TASKS
from app.catalog import operating_point
from app.services import Services
from app.store import feed

FOLLOW_EVERY_S = 0.5
DUTY = 0.02  # The share of a worker's time that estimating may take.


class ShareFollower:
    def __init__(self, services: Services) -> None:
        self._services, self._not_before = services, 0.0
        self._seen: object = None

    def __call__(self) -> None:
        if time.monotonic() < self._not_before:
            return
        began, moves = time.thread_time(), []
        with self._services.database.read() as connection:
            head = feed.head(connection)
            if head == self._seen or operating_point.is_moving(connection):
                return
            for task in TASKS.values():
                now = operating_point.current(connection, task)
                drawn = operating_point.draw(connection, task, now.settings)
                if (point := operating_point.due(connection, task, now, drawn)) is not None:
                    moves.append((task, point, now.revision))
        self._not_before = time.monotonic() + (time.thread_time() - began) / DUTY
        for move in moves:
            with self._services.database.write() as connection:
                # An activation may have come meanwhile, and its job sets the point.
                if not operating_point.is_moving(connection):
                    operating_point.move(connection, self._services.jobs, *move)
        if not moves:
            self._seen = head
