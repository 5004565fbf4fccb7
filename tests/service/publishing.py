"""Puts ready-made models into a server's store, as a worker does at the end of a job."""

from pathlib import Path
from uuid import uuid4

from surro.model.model import Model
from surro_service.settings import ServiceSettings
from surro_service.store.models import add_version
from surro_service.store.store import Store


def publish(data_dir: Path, model: Model, *names: str) -> Path:
    """Makes the model the current version under each name. Returns the last file."""
    store = Store(ServiceSettings(data_dir=data_dir, database_url=None, storage_url=None))
    content = model.export("torchscript")
    try:
        with store.database.exclusive() as connection:
            for name in names:
                job = uuid4().hex
                store.files.write(key := f"models/{name}/{job}.pt", content)
                add_version(connection, name, job, key, model.card, lambda current: None)
    finally:
        store.close()
    return data_dir / key
