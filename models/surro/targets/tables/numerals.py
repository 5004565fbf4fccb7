"""Numbers and missing values as people write them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from surro.arrays import Mask

SPREADSHEET_ERROR = r"#(?:N/A|NV|[A-Z_¡¿/0]{3,14}[!?]|GETTING_DATA|#{3,})"
# In a column of labels, "None", "Na" and "-" may well be labels.
NO_LABEL = rf"^(?:|NA|N/A|n/a|NaN|nan|NaT|NULL|null|<NA>|\\N|\?|{SPREADSHEET_ERROR})$"
NO_NUMBER = (
    rf"{NO_LABEL}|^(?i:n\.?/?[ad]\.?|[+-]?nan(?:\(ind\))?|null|none|nil|missing|undefined|[-–—−]{{1,3}}|[.…]|\*+"
    r"|[+-]?(?:∞|1\.#(?:inf|ind|qnan)0*)|err:[0-9]{3})$"
)


def _pattern(decimal: str, thousands: str) -> str:
    # One number has one kind of separator, so the comma of "1 234,567" is a decimal mark. The last form is India's.
    forms = [rf"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{3}})+" for separator in (thousands, " '’")]
    grouped = "|".join([*forms, r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else forms)
    return rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""What a number looks like with each decimal mark."""
SYMBOL = "[%$€£¥]"
OTHER_MARK = {".": ",", ",": "."}
ANY_NUMBER = "|".join(NUMBER.values())


def plain(text: pl.Series) -> pl.Series:
    """The numbers that are written as a program would write them, and null for all else."""
    return text.cast(pl.Float64, strict=False)


def respelled(text: pl.Series) -> pl.Series:
    """With ASCII digits, a leading hyphen for every kind of minus, `e` for Fortran's `D`, and no `SYMBOL`."""
    if not matches(text, r"[^0-9.,eE+-]|-$").any():
        return text
    return (
        text.str.replace_all(r"[⁰¹²³⁴-⁹₀-₉]", "^")  # or 10² would be normalised to 102
        .str.normalize("NFKC")
        .str.replace_all("[−–‐]", "-")
        .str.replace(rf"^([-(]?)[$€£¥] ?| ?{SYMBOL}$", "$1")
        .str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9.,' ]+)-$", "-${1}${2}")
        .str.replace(r"^([+-]?[0-9]*[.,][0-9]*)[dD]([+-]?[0-9]+)$|^([+-]?[0-9]+)[dD]([+-][0-9]+)$", "$1${3}e$2$4")
    )


def parse(text: pl.Series, decimal: str) -> pl.Series:
    """Respelled text as numbers, and null where it is none with this decimal mark."""
    digits = text.str.replace_all(f"[{OTHER_MARK[decimal]} '’]", "").str.replace(",", ".", literal=True)
    return plain(digits).set(~text.str.contains(NUMBER[decimal]).fill_null(False), None)


def matches(text: pl.Series, pattern: str) -> Mask:
    if text.null_count() == len(text):  # spares compiling the pattern, for each of perhaps 2,000 columns
        return np.zeros(len(text), dtype=bool)
    return np.asarray(text.str.contains(pattern).fill_null(False).to_numpy(), dtype=bool)


def is_missing(text: pl.Series, marks: Sequence[str], pattern: str = NO_NUMBER) -> Mask:
    found = matches(text, pattern) | text.is_null().to_numpy()
    return np.asarray(found | text.is_in(list(marks)).fill_null(False).to_numpy() if marks else found)
