"""Puts ready-made models into a server's store, as a worker does at the end of a job."""

from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from surro.model.card import Errors, Metrics
from surro.model.model import Model
from surro.model.settings import Settings
from surro_service.settings import ServiceSettings
from surro_service.store.models import add_version
from surro_service.store.store import Store
from tests.library.model.examples import example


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


def unproven() -> Model:
    """Its measured error is within its tolerance, and its upper bound is not. It has no intervals."""
    model, errors = example(), {"nrmse": 0.008, "nrmse_upper": 0.013, "rmse": 0.1, "max_abs_error": 0.4}
    test = {"method": "cross_validation", "points": 300, "unseen_share": 0.01, "held_out_by": ["x0"]}
    metrics = Metrics(**errors, **test, outputs=dict.fromkeys(model.card.target.output_names, Errors(**errors)))
    changes = {"metrics": metrics, "settings": Settings(tolerance=0.01), "tolerance_met": False}
    return replace(model, card=model.card.model_copy(update=changes | {"stop_reason": "time_limit"}))
