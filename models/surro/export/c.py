"""A model as one C99 file that needs only libm.

Users' text reaches the file only through `_quoted`, in the header comment, and `identifier`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surro.model.card import Errors
from surro.model.expression import statements
from surro.model.model import Model
from surro.model.network import LOG, ONE_HOT, Decoder, Encoder, Layer, Network
from surro.targets.rounding import widened

_FUNCTIONS = {"tanh": "tanh", "sin": "sin", "exp": "exp", "sqrt": "sqrt", "abs": "fabs"}
_ERRORS = "nrmse", "rmse", "max_abs_error", "max_rel_error", "accuracy", "cross_entropy"

# Finiteness is read from the bits, because -ffast-math lets a compiler drop any test for NaN in floating point.
_IS_FINITE = """\
static int {prefix}_is_finite(double value)
{{
    union {{ double value; uint64_t bits; }} number;
    number.value = value;
    return (number.bits >> 52 & 0x7ff) != 0x7ff;
}}
"""


def to_c(model: Model, name: str, version: int | None) -> str:
    function, network = identifier(name, version), model.network
    signature = f"int {function}(const double x[{len(model.card.inputs)}], double y[{len(model.card.columns)}])"
    body = [*_declare(network), *_check(model, function), *_encode(network.encoder), *_sum(network)]
    body += _decode(network.decoder, function)
    parts = [
        "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in _header(model, name, version, signature)) + " */\n",
        "#include <math.h>\n#include <stdint.h>\n",
        f"{signature};\n",
        _IS_FINITE.format(prefix=function),
        f"{signature}\n{{\n" + indent("\n".join(body), "    ") + "\n}\n",
    ]
    return "\n".join(parts)


def identifier(name: str, version: int | None) -> str:
    """The function's name. A name that must be changed gets a hash, so that `a-b` and `a.b` still link together."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    digest = "" if plain == name else f"_{sha256(name.encode()).hexdigest()[:6]}"
    return f"surro_{plain}{digest}" + ("" if version is None else f"_v{version:d}")


def _quoted(text: str) -> str:
    """A JSON string that is all printable, with nothing that could open or close a comment, or form a trigraph."""
    printable = "".join(json.dumps(letter, ensure_ascii=not letter.isprintable())[1:-1] for letter in text)
    return re.sub(r"\*(?=/)|(?<=/)\*|\?(?=\?)", lambda found: f"\\u{ord(found[0]):04x}", f'"{printable}"')


def _header(model: Model, name: str, version: int | None, signature: str) -> Iterator[str]:
    card = model.card
    yield f"Model {_quoted(name)}" + ("" if version is None else f", version {version:d}") + "."
    yield f"Trained by Surro {_quoted(card.surro_version)} on the target {_quoted(card.target.name)}."
    yield from ("", f"    {signature};", "")
    yield "Returns 0 and fills y. Otherwise it leaves y as it was, and returns 1 for an input that is out of range or"
    yield "not finite, or 2 for an output that is not finite. It keeps no state. Link with -lm."
    if not model.domain.is_box:
        yield "It checks the ranges alone; Surro also refuses rows far from the data or where the function failed."
    yield from ("", "Inputs:")
    for i, (column, low, high) in enumerate(zip(card.inputs, model.domain.low, model.domain.high, strict=True)):
        categories = ", ".join(f"{index} for {_quoted(text)}" for index, text in enumerate(column.categories or ()))
        yield f"    x[{i}]  {_quoted(column.name)}: " + (categories or f"from {low} to {high}")
    yield "Outputs:"
    for i, label in enumerate(card.columns):
        yield f"    y[{i}]  {'the probability of ' if card.classes else ''}{_quoted(label)}"
    yield f"Errors ({card.metrics.method}, {card.metrics.points} points):"
    for label, errors in card.metrics.outputs.items():
        yield f"    {_quoted(label)}: {_figures(errors)}"
    if card.tolerance_met is False:
        yield "This model missed the accuracy that was asked of it."


def _figures(errors: Errors) -> str:
    return ", ".join(f"{name} {value:.3g}" for name in _ERRORS if (value := getattr(errors, name)) is not None)


def _table(name: str, values: NDArray[Any], kind: str = "double") -> Iterator[str]:
    """Python prints a float with the digits that read back to the same one."""
    yield f"static const {kind} {name}[{values.size}] = {{"
    numbers = [f"{value!r}," for value in values.ravel().tolist()]
    yield from ("    " + " ".join(numbers[start : start + 4]) for start in range(0, len(numbers), 4))
    yield "};"


def _block(opening: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"{opening} {{".lstrip()
    yield from (f"    {line}" for line in lines)
    yield "}"


def _each(count: int, *lines: str, index: str = "i") -> Iterator[str]:
    return _block(f"for (int {index} = 0; {index} < {count}; {index}++)", lines)


def _declare(network: Network) -> Iterator[str]:
    if features := len(network.encoder.source):
        yield f"double features[{features}];"
    yield f"double z[{len(network.decoder.centre)}] = {{0}};"


def _check(model: Model, prefix: str) -> Iterator[str]:
    """Leaves the inputs in `at`, where one that passes a bound only by rounding is on it."""
    low, high = model.domain.low, model.domain.high
    for name, values in zip(("low", "high", "lowest", "highest"), (low, high, *widened(low, high)), strict=True):
        yield from _table(name, values)
    yield f"double at[{len(low)}];"
    yield from _each(
        len(low),
        f"if (!{prefix}_is_finite(x[i]) || x[i] < lowest[i] || x[i] > highest[i]) return 1;",
        "at[i] = x[i] < low[i] ? low[i] : x[i] > high[i] ? high[i] : x[i];",
    )
    yield "(void)at;"  # a constant model uses no input
    yield from (f"if (x[{i}] != floor(x[{i}])) return 1;" for i, c in enumerate(model.card.inputs) if c.categories)


def _encode(encoder: Encoder) -> Iterator[str]:
    for i, (source, kind, origin) in enumerate(zip(encoder.source, encoder.kind, encoder.origin, strict=True)):
        x = f"at[{source}]"
        t = {LOG: f"log(fabs({x} - {origin}))", ONE_HOT: f"({x} == {origin})"}.get(kind, x)
        yield f"features[{i}] = ({t} - {encoder.centre[i]}) * {encoder.scale[i]};"


def _sum(network: Network) -> Iterator[str]:
    if len(network.encoder.source) and not network.members:
        yield "(void)features;"
    for member in network.members:
        lines: list[str] = []
        source = "features"
        for i, layer in enumerate(member):
            lines += _layer(layer, i, source)
            source = f"layer{i}"
        yield from _block("", [*lines, *_each(len(network.decoder.centre), f"z[i] += {source}[i];")])


def _layer(layer: Layer, number: int, source: str) -> Iterator[str]:
    """A layer that is mostly zeros is stored as compressed rows."""
    units, width = layer.weight.shape
    yield from _table(f"bias{number}", layer.bias)
    lines = [f"double sum = bias{number}[i];"]
    rows, places = np.nonzero(layer.weight)
    if 0 < len(places) < layer.weight.size / 3:
        yield from _table(f"start{number}", np.searchsorted(rows, np.arange(units + 1)), "int32_t")
        yield from _table(f"place{number}", places, "int32_t")
        yield from _table(f"weight{number}", layer.weight[rows, places])
        loop = f"for (int32_t k = start{number}[i]; k < start{number}[i + 1]; k++)"
        lines += _block(loop, [f"sum += weight{number}[k] * {source}[place{number}[k]];"])
    elif width:  # C has no empty array
        yield from _table(f"weight{number}", layer.weight)
        lines += _each(width, f"sum += weight{number}[i * {width} + j] * {source}[j];", index="j")
    steps, value = statements(layer.activation, "sum", _FUNCTIONS)
    yield f"double layer{number}[{units}];"
    yield from _each(units, *lines, *(f"double {step};" for step in steps), f"layer{number}[i] = {value};")


def _decode(decoder: Decoder, prefix: str) -> Iterator[str]:
    columns = len(decoder.centre)
    for i, (centre, scale, sign) in enumerate(zip(decoder.centre, decoder.scale, decoder.sign, strict=True)):
        t = f"{centre} + {scale} * z[{i}]"
        yield f"z[{i}] = {sign} * exp({t});" if sign and not decoder.softmax else f"z[{i}] = {t};"
    if decoder.softmax:
        yield "double largest = z[0], odds = 0;"
        yield from _each(columns, "largest = fmax(largest, z[i]);")
        yield from _each(columns, "z[i] = exp(z[i] - largest);", "odds += z[i];")
        yield from _each(columns, "z[i] /= odds;")
    yield from _each(columns, f"if (!{prefix}_is_finite(z[i])) return 2;")
    yield from _each(columns, "y[i] = z[i];")
    yield "return 0;"
