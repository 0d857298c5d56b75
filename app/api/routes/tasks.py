"""The tasks that tracks can be labelled for."""

from pydantic import BaseModel, Field

from app.analyses import TASKS, TaskName
from app.api.guard import guarded_router, needs
from app.api.resources import Page
from app.api.state import AppServices
from app.catalog.labels import classes
from app.media.kinds import Kind

router = guarded_router("Catalogue")


class TaskDescription(BaseModel):
    name: TaskName
    title: str = Field(examples=["Live or studio"])
    field: str = Field(description="What forms, manifests and exports call its label.")
    kinds: list[Kind] = Field(description="The files that it applies to.")
    labels: list[str] = Field(description="Those that the active version gives.")
    any_label: bool = Field(description="Whether a track can be given other labels too.")


@router.get("/tasks", **needs(None))
def list_tasks(services: AppServices) -> Page[TaskDescription]:
    """The tasks, the default one first."""
    with services.database.read() as connection:
        items = [
            TaskDescription(
                name=TaskName(name),
                title=task.title,
                field=task.field_name,
                kinds=sorted(task.kinds),
                labels=[
                    label
                    for label in task.labels or classes(connection, task)
                    if label not in task.unnamed
                ],
                any_label=not task.labels,
            )
            for name, task in TASKS.items()
        ]
    return Page(items=items, next_cursor=None)
