"""A table's values as bytes. Its `Target` is kept beside them."""

import safetensors.numpy

from surro.targets.definition import Target
from surro.targets.source import Table


def save_table(table: Table) -> bytes:
    return safetensors.numpy.save({"x": table.x, "y": table.y})


def load_table(target: Target, data: bytes) -> Table:
    values = safetensors.numpy.load(data)
    return Table(target, values["x"], values["y"])
