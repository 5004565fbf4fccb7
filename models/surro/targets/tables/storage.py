"""A table's values as bytes. Its `Target` is kept beside them."""

import safetensors.numpy

from surro.targets.definition import Target
from surro.targets.source import Table


def save_table(table: Table) -> bytes:
    values = {"x": table.x, "y": table.y, "groups": table.groups, "lines": table.lines}
    return safetensors.numpy.save({name: array for name, array in values.items() if array is not None})


def load_table(target: Target, data: bytes) -> Table:
    values = safetensors.numpy.load(data)
    return Table(target, values["x"], values["y"], values.get("groups"), values.get("lines"))
