"""How each supplier's claims compare with what the model hears, and with editors' labels."""

from collections import Counter, defaultdict

import sqlalchemy as sa

from app.analyses import Task
from app.catalog.queries import Document
from app.store.paging import Paging
from app.store.tables import labels, predictions, tracks


def report(connection: sa.Connection, task: Task, paging: Paging) -> Document:
    """A page of suppliers by name. Only the claims of those suppliers are read."""
    supplier = tracks.c.supplier
    sizes = sa.select(supplier, sa.func.count()).where(supplier > (paging.cursor or ""))
    sizes = sizes.group_by(supplier).order_by(supplier).limit(paging.limit + 1)
    found = connection.execute(sizes).all()
    shown = dict(found[: paging.limit])
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, claim, label, heard, uncertain, count in connection.execute(
        _claims(task).where(supplier.in_(shown))
    ):
        disagrees = heard is not None and not task.agrees(claim, heard)
        facts = {
            "claims": True,
            "compared": heard is not None,
            "disagreeing": disagrees,
            "surely_disagreeing": disagrees and not uncertain,
            "overruled": label != claim,
        }
        counts[name].update({fact: count * bool(holds) for fact, holds in facts.items()})
    items = [
        {"supplier": name, "tracks": size, "disagreement_rate": _rate(counts[name]), **counts[name]}
        for name, size in shown.items()
    ]
    return {"items": items, "next_cursor": found[-2][0] if len(found) > paging.limit else None}


def _rate(counts: Counter[str]) -> float | None:
    return round(counts["disagreeing"] / counts["compared"], 4) if counts["compared"] else None


def _claims(task: Task) -> sa.Select[str, str, str, str, bool, int]:
    its = (predictions.c.track == labels.c.track) & (predictions.c.task == labels.c.task)
    claims = (
        sa.select(
            tracks.c.supplier,
            labels.c.claim,
            labels.c.label,
            predictions.c.own["label"].as_string().label("heard"),
            predictions.c.own["uncertain"].as_boolean().label("unsure"),
            sa.func.count(),
        )
        .select_from(labels.join(tracks).outerjoin(predictions, its))
        .where(labels.c.task == task.name, labels.c.claim.is_not(None))
    )
    return claims.group_by(*map(sa.literal_column, "12345"))
