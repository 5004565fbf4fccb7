"""A formula target, from formulas and ranges as Python code and the command line give them."""

from collections.abc import Mapping

from pydantic import ValidationError

from surro.errors import InvalidInput
from surro.schema import explain
from surro.targets.definition import Output, Target
from surro.targets.python import Bounds, as_inputs


def formula_target(name: str, formulas: str | Mapping[str, str], bounds: Bounds) -> Target:
    """A lone formula's output is called `output`."""
    named = {"output": formulas} if isinstance(formulas, str) else formulas
    try:
        outputs = [Output(name=output, formula=formula) for output, formula in named.items()]
        return Target(name=name, inputs=as_inputs(bounds), outputs=outputs)
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
