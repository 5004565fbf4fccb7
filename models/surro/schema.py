"""The building blocks of every document that users write or read."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Label = Annotated[str, Field(min_length=1, max_length=256)]  # a column's or a category's name: free text
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]  # neither "1" nor true is a number
Integer = Annotated[int, Field(strict=True)]


class Document(BaseModel):
    """Immutable, and an unknown field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def explain(error: ValidationError) -> str:
    """Pydantic's findings as one line that names each field."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()
    )
