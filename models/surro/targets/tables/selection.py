"""Which columns are inputs and outputs, and why the others are left out."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from surro.errors import InvalidInput, suggestion
from surro.targets.definition import Input
from surro.targets.labels import folded, tidy
from surro.targets.tables.columns import LONGEST_LABEL, Values, read_columns
from surro.targets.tables.documents import NONE, Reading, Reference
from surro.targets.tables.grid import Grid, quoted
from surro.targets.tables.header import BRACKETS
from surro.targets.tables.limits import MAX_CATEGORIES, MAX_CLASSES, check_shape
from surro.targets.tables.placeholders import without_placeholders, written

_THING = r"row|line|run|obs|observation|record|sample|case|trial|test|item|entry|point|exp|experiment|specimen|serial"
COUNTER = re.compile(
    rf"(?:(?:{_THING}|measurement|seq|sequence|s|sl|sr|lfd) ?)?(?:no|nr|num|number|№|#|index|idx)?"
    r"|i|row ?names?|unnamed \d+|level 0|index level \d+|counter"
)
IDENTIFIER = re.compile(rf"(?:.* )?(?:id|uuid|identifier)|id .*|(?:{_THING})id|serial(?: no| number)?")
DATE = re.compile(r"(?:.* )?(?:date|datum|datetime|timestamp)|date .*|(?:created|updated) at|(?:unix|epoch) time")
GROUP = re.compile(
    rf"(?:{_THING}|group|batch|lot|series|set|curve|sweep|sim|simulation|job|design|trajectory|subject|replicate|rep)?"
    r" ?(?:no|nr|num|number|№|#|index|idx|id|name|label)?"
)
COLUMNS_LISTED = 30


@dataclass(frozen=True)
class Selection:
    columns: list[Values]
    inputs: list[int]
    outputs: list[int]
    reasons: dict[int, str]
    """Why each of the other columns is left out."""
    groups: list[int] | None
    bounds: dict[int, Input]

    @property
    def used(self) -> list[int]:
        """The columns in which a row must have a value."""
        return sorted({*self.inputs, *self.outputs, *(self.groups or ())})


def select(grid: Grid, reading: Reading) -> Selection:
    check_shape(len(grid.lines), len(grid.columns))
    names = _unique_names(grid)
    outputs, inputs, categorical = (
        _find_all(grid, names, field, getattr(reading, field)) for field in ("outputs", "inputs", "categorical")
    )
    if both := set(inputs) & set(outputs):
        raise InvalidInput(f"column {names[min(both)]!r} is in both inputs and outputs")
    groups = None if reading.groups is None else _find_all(grid, names, "groups", reading.groups)
    if both := set(groups or ()) & set(outputs):
        raise InvalidInput(f"column {names[min(both)]!r} is in both groups and outputs")
    bounded = _find_all(grid, names, "bounds", [given.name for given in reading.bounds])
    bounds = dict(zip(bounded, reading.bounds, strict=True))
    columns = as_written = read_columns(grid, names, reading, categorical)
    if grid.format != "frame" and NONE not in reading.missing:
        columns = without_placeholders(grid, columns, outputs, bounds)
    others = [at for at in range(len(columns)) if at not in {*inputs, *outputs}]
    if inputs:
        reasons = dict.fromkeys(others, "not among the inputs or outputs")
    else:
        reasons = _left_out(grid, columns, others, with_faults=not outputs)
        naming = [at for at in groups or () if at not in bounds and _names_groups(columns[at], groups == [at])]
        reasons |= dict.fromkeys(naming, "it only names the groups")
        inputs = [at for at in others if at not in reasons]
    for at in outputs:
        _check_usable(columns[at], "an output", MAX_CLASSES)
    for at in inputs:
        _check_usable(columns[at], "an input", MAX_CATEGORIES)
    if outputs and not inputs:
        why = "".join(f"; {names[at]!r} is left out ({reason})" for at, reason in list(reasons.items())[:10])
        raise InvalidInput(f"no column is left to be an input{why}")
    for at in set(groups or ()) - set(inputs):
        columns[at] = as_written[at].as_identifiers()
    for at, given in bounds.items():
        if at not in inputs:
            raise InvalidInput(f"bounds: column {names[at]!r} is no input ({reasons.get(at, 'it is an output')})")
        if columns[at].labels or given.categories:
            raise InvalidInput(f"bounds: only numbers have a range, and {names[at]!r} holds categories")
    return Selection(columns, inputs, outputs, reasons, groups, bounds)


def _unique_names(grid: Grid) -> list[str]:
    """A column with no name is called by its position, and a second `x` is `x_2`."""
    names = [tidy(cells.name)[: LONGEST_LABEL - 16] or f"column_{at}" for at, cells in enumerate(grid.columns, 1)]
    taken, uses = set(names), Counter[str]()
    for at, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            names[at] = f"{name}_{uses[name]}"
            taken.add(names[at])
    return names


def _find_all(grid: Grid, names: list[str], field: str, references: list[Reference]) -> list[int]:
    found = [_find(grid, names, field, reference) for reference in references]
    for at, count in Counter(found).items():
        if count > 1:
            raise InvalidInput(f"{field}: column {names[at]!r} is given {count} times")
    return found


def _find(grid: Grid, names: list[str], field: str, reference: Reference) -> int:
    """By exact name, by position, or by name without regard to case, spaces and a unit in brackets."""
    if isinstance(reference, str) and reference in names:
        at = names.index(reference)
        return _only(grid, field, reference, [at, *_namesakes(grid, at)])
    if re.fullmatch(r"\s*[0-9]{1,9}\s*", str(reference)) and 1 <= int(reference) <= len(names):
        return int(reference) - 1
    key = folded(str(reference))
    spelled = [cells.name or name for cells, name in zip(grid.columns, names, strict=True)]
    for forms in (spelled, [re.sub(BRACKETS, "", name) for name in spelled]):
        if found := [at for at, name in enumerate(forms) if key and folded(name) == key]:
            return _only(grid, field, reference, found)
    listed = ", ".join(map(quoted, names[:COLUMNS_LISTED])) + ", …" * (len(names) > COLUMNS_LISTED)
    if grid.encoding == "cp1252":
        listed += ". The file was read as cp1252; if its names look wrong, set encoding"
    raise InvalidInput(
        f"{field}: there is no column {quoted(reference)}.{suggestion(str(reference), names)} "
        f"Give a position from 1 to {len(names)}, or one of {listed}"
    )


def _namesakes(grid: Grid, at: int) -> list[int]:
    name = grid.columns[at].name
    return [other for other in range(at + 1, len(grid.columns)) if name and grid.columns[other].name == name]


def _only(grid: Grid, field: str, reference: Reference, found: list[int]) -> int:
    if not all(_same_cells(grid, found[0], other) for other in found[1:]):
        positions = " and ".join(str(at + 1) for at in found[:COLUMNS_LISTED])
        raise InvalidInput(f"{field}: columns {positions} are each named {quoted(reference)}; give the position")
    return found[0]


def _same_cells(grid: Grid, first: int, second: int) -> bool:
    one, other = grid.columns[first], grid.columns[second]
    return one.text.equals(other.text) and one.numbers.equals(other.numbers)


def _left_out(grid: Grid, columns: list[Values], others: list[int], with_faults: bool) -> dict[int, str]:
    """`with_faults` leaves out a column that cannot be read, where an upload would be refused."""
    has_header = any(cells.name for cells in grid.columns)
    first = {cells.name: at for at, cells in reversed(list(enumerate(grid.columns)))}
    reasons = {}
    for at in others:
        column, twin = columns[at], first[grid.columns[at].name]
        if reason := _not_an_input(column, has_header):
            reasons[at] = reason
        elif twin != at and column.cells.name and _same_cells(grid, twin, at):
            reasons[at] = f"repeats column {twin + 1}"
        elif column.fault and with_faults:
            reasons[at] = str(column.fault)
    return reasons


def _words(column: Values) -> str:
    return " ".join(re.findall(r"[^\W_]+|[#№]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.cells.name))).lower()


def _names_groups(column: Values, alone: bool) -> bool:
    """Whether a column of `groups` is no quantity. Only its name can tell that of numbers.

    Labels that alone make the groups are new in each held-out group, so nothing learned of them could be tested.
    """
    if column.kind != "number":
        return alone or bool(GROUP.fullmatch(_words(column)))
    values = column.values[column.present]
    return bool(_words(column) and GROUP.fullmatch(_words(column)) and (values == np.round(values)).all())


def _not_an_input(column: Values, has_header: bool) -> str | None:
    values, words = column.values[column.present], _words(column)
    if column.kind == "empty":
        return "it has no values"
    if column.kind == "date" or (column.kind == "number" and DATE.fullmatch(words) and (values > 20_000).all()):
        return "dates or times"
    if column.kind == "text":
        return f"an identifier or free text, such as {_example(column)}: too many different values for categories"
    if column.kind == "number" and (values == np.round(values)).all():
        # A sweep also rises evenly, so only the name can tell that a column counts rows.
        distinct = has_header and COUNTER.fullmatch(words) and len(np.unique(values)) == len(values)
        if distinct and (words not in ("i", "s", "sr") or (values == values[:1] + np.arange(len(values))).all()):
            return "a row counter"
        if IDENTIFIER.fullmatch(words):
            return "an identifier"
    if 2 * len(values) < len(column.values) and not column.fault:
        aside = "".join(f", as {written(number)} stands for none" for number in column.placeholders)
        return f"only {len(values)} of {len(column.values)} rows have a value{aside}; name it in inputs to use it"
    return None


def _check_usable(column: Values, role: str, most_labels: int) -> None:
    if column.fault:
        raise column.fault
    rows = int(column.present.sum())
    recurring = 0 < len(column.labels) <= most_labels and len(column.labels) <= max(0.75 * rows, min(rows - 1, 10))
    if column.kind == "empty":
        why = "it has no values"
    elif column.kind == "date":
        why = f"it holds dates or times, such as {_example(column)}. Give them as numbers, such as days from a start"
    elif column.kind == "text" and not recurring:
        why = (
            f"it holds text, such as {_example(column)}, with too many different values for categories, "
            f"which must recur and number at most {most_labels}. Numbers must be written without a unit"
        )
    else:
        return
    raise InvalidInput(f"column {column.name!r} cannot be {role}: {why}", column=column.name)


def _example(column: Values) -> str:
    return quoted(column.cells.written()[int(column.present.argmax())])
