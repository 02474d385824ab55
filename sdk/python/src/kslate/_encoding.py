"""Turns the values that programs hold into JSON."""

import dataclasses
import json
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID


def encode(value: object) -> str:
    """Raises TypeError or ValueError for what JSON cannot hold whole."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, type):
        raise TypeError(f"write an instance of {value.__name__}, and not the class")
    if hasattr(value, "model_dump"):
        # Under its aliases, as in the model's JSON Schema.
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError(f"{value!r} is no finite number")
    if isinstance(value, datetime) and value.utcoffset() is None:
        raise ValueError(f"{value!r} has no time zone, so other machines would read it as another moment")
    if isinstance(value, date):
        return value.isoformat()
    # As a JSON number, a Decimal would lose digits.
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")
