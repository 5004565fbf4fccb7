"""Comparing names and categories as people write them."""

import re
import unicodedata


def tidy(label: str) -> str:
    """A name or a category without the differences that a reader cannot see."""
    label = re.sub(r"\x1b\[[0-9;]*m|[\u200b\ufeff]", "", unicodedata.normalize("NFC", label))
    return re.sub(r"[\s\x00-\x1f]+", " ", label).strip()


def folded(label: str) -> str:
    """What stays of a name when letter case, letter width and spaces are set aside."""
    return unicodedata.normalize("NFKC", tidy(label)).casefold().replace(" ", "").lstrip("#").strip("'")
