"""A formula's text as tokens, whether it was typed or pasted from a paper: `r²` is `r` and a raised `2`."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

# The dashboard's equations.js, which finds a formula's inputs, has the same three sets.
_RAISED = "⁰¹²³⁴-⁹⁺⁻ⁱⁿᵃᵇᶜᵈᵉᶠᵍʰʲᵏˡᵐᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"
_FRACTIONS = "¼-¾⅐-⅞"
_PI = "π𝜋𝛑𝝅"

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NAME = r"(?:(?:np|numpy|math)\.)?[^\W\d]"
_WORD = re.compile(rf"{_NAME}\w*")
_TOKEN = re.compile(
    rf"(?P<number>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<raised>[{_RAISED}]+)|(?P<fraction>[{_FRACTIONS}])|(?P<pi>[{_PI}](?![\d_₀-₉]))"
    rf"|(?P<name>{_NAME}[^\W{_RAISED}{_FRACTIONS}]*)"
    r"|(?P<sign>\*\*|//|[<>=!]=|\S)"
)
_TYPESET = str.maketrans("−–×·⋅∙∗÷∕", "--*****//")  # one for one, so positions hold
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}


class Token(NamedTuple):
    kind: str | None  # number, name, sign, raised (which opens a superscript, as a bracket does) or end
    text: str
    position: int  # from 1


def tokens_of(text: str, inputs: Collection[str]) -> list[Token]:
    """A word that is the very name of an input stays whole, be it `v²` or `π`."""
    return [*_tokens(text, inputs, 1), Token("end", "", len(text) + 1)]


def _tokens(text: str, inputs: Collection[str], first: int) -> Iterator[Token]:
    text, end = text.translate(_TYPESET), 0
    while found := _TOKEN.search(text, end):
        kind, position, word = found.lastgroup, first + found.start(), _WORD.match(text, found.start())
        if word and word[0] in inputs:
            kind, found = "name", word
        end = found.end()
        if kind == "raised":  # lowered one for one too
            yield Token(kind, found[0], position)
            yield from _tokens(unicodedata.normalize("NFKC", found[0]), inputs, position)
            yield Token("sign", ")", first + end - 1)
        elif kind == "fraction":
            yield Token("number", repr(unicodedata.numeric(found[0])), position)
        elif kind == "pi":
            yield Token("name", "π", position)
        else:
            yield Token(kind, _SIGNS.get(found[0], found[0]), position)
