"""Where `greenroom train` puts its model."""

import json
from pathlib import Path

from app.learning.dataset import Dataset
from app.learning.files import dump_model, dump_seed_set, write_files
from app.learning.model import Model
from app.settings import Settings
from app.store.tables import new_id


def save(settings: Settings, model: Model, seed_set: Dataset, out: Path | None) -> str:
    if out:
        write_files(model, seed_set, out)
        return json.dumps({"file": f"{out}.zip", "metrics": model.metrics}, indent=2)
    from app.services import Services

    services, version_id = Services(settings), new_id("mdl")
    services.prepare()
    files = dump_model(model), dump_seed_set(seed_set)
    with services.database.write() as connection:
        services.registry.save(connection, *files, {}, id=version_id, origin="manifest")
    return json.dumps({"model_version": version_id, "metrics": model.metrics}, indent=2)
