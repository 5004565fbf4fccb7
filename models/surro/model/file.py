"""The model file: a TorchScript archive with two extra files, from which a model is read without torch."""

import io
import json
import os
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError

from surro.errors import DamagedModel
from surro.model.card import FORMAT_VERSION, Card
from surro.model.domain import Domain
from surro.model.intervals import Intervals
from surro.model.model import Model
from surro.model.network import Network, section
from surro.model.samples import Samples
from surro.schema import explain

CARD, WEIGHTS = "card.json", "weights.safetensors"


def extra_files(model: Model) -> dict[str, bytes]:
    """All that `load` needs."""
    parts: dict[str, dict[str, NDArray[Any]]] = {
        "network": model.network.tensors(),
        "domain": model.domain.tensors(),
        "intervals": model.intervals.tensors() if model.intervals else {},
        "samples": vars(model.samples),
    }
    # safetensors writes an array's memory as it lies, whatever its strides.
    tensors = {f"{part}.{name}": np.asarray(array, order="C") for part in parts for name, array in parts[part].items()}
    return {CARD: model.card.model_dump_json().encode(), WEIGHTS: safetensors.numpy.save(tensors)}


def load(source: str | os.PathLike[str] | bytes) -> Model:
    """The model in a file, given by its path or its content. No code in the file is run."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            card = _read_card(_extra(archive, CARD))
            tensors = safetensors.numpy.load(_extra(archive, WEIGHTS))
        intervals = section(tensors, "intervals")
        return Model(
            card,
            Network.from_tensors(section(tensors, "network")),
            Domain.from_tensors(section(tensors, "domain")),
            Samples(**section(tensors, "samples")),
            Intervals.from_tensors(intervals) if intervals else None,
        )
    except (DamagedModel, MemoryError):
        raise
    except ValidationError as error:
        raise DamagedModel(f"the model file's card is damaged: {explain(error)}") from error
    except Exception as error:  # each reader on the way fails on bad bytes in several ways of its own
        raise DamagedModel(f"not a Surro model file, or a damaged one ({type(error).__name__}: {error})") from error


def _extra(archive: ZipFile, name: str) -> bytes:
    for entry in archive.namelist():
        if entry.endswith(f"/extra/{name}"):
            return archive.read(entry)
    raise DamagedModel(f"not a Surro model file: it holds no {name}")


def _read_card(text: bytes) -> Card:
    if (version := json.loads(text)["format_version"]) > FORMAT_VERSION:
        raise DamagedModel(
            f"the model file has format version {version}, but this Surro reads up to {FORMAT_VERSION}; upgrade Surro"
        )
    return Card.model_validate_json(text)
