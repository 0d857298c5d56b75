"""How far each supplier's labels can be trusted."""

from typing import Any

from pydantic import BaseModel, Field

from app.analyses import DEFAULT_TASK, TASKS, TaskName
from app.api.guard import guarded_router, needs
from app.api.resources import Page
from app.api.state import AppServices, Paged
from app.catalog import suppliers
from app.vocabulary import Scope

router = guarded_router("Catalogue")


class Supplier(BaseModel):
    supplier: str
    tracks: int
    claims: int = Field(0, description="Tracks that came with a label for the task.")
    compared: int = Field(0, description="Those of them that the model labels by the file alone.")
    disagreeing: int = Field(0, description="Those of them where it gives another label.")
    surely_disagreeing: int = Field(0, description="Those of them where it is not uncertain.")
    disagreement_rate: float | None = Field(description="`disagreeing` over `compared`.")
    overruled: int = Field(0, description="Claims that a person replaced with another label.")


@router.get("/suppliers", response_model=Page[Supplier], **needs(Scope.READ))
def list_suppliers(services: AppServices, paging: Paged, task: TaskName = DEFAULT_TASK) -> Any:
    """For each supplier, how often the labels that it delivered disagree with the sound."""
    with services.database.read() as connection:
        return suppliers.report(connection, TASKS[task], paging)
