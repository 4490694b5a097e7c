"""Metadata filters, from a plain dict."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from qdrant_client import models

from lc_integrations.errors import LateChunkingError
from lc_integrations.qdrant.layout import METADATA, equals
from lc_integrations.qdrant.metadata import storable

Where: TypeAlias = Mapping[str, Any] | models.Filter | None

_BOUNDS = {"gt", "gte", "lt", "lte"}


def conditions_of(where: Where) -> list[models.Condition]:
    if where is None:
        return []
    if isinstance(where, models.Filter):
        return [where]
    try:
        return [_condition(metadata_path(key), value) for key, value in storable(where).items()]
    except (TypeError, ValueError, AttributeError):
        raise LateChunkingError(
            f"Cannot filter by {where!r}. Map each metadata key to a value, a list of values, "
            "or a range of numbers or dates such as {'gte': 2020, 'lt': 2025}."
        ) from None


def metadata_path(key: str) -> str:
    """Dots lead into nested metadata. Qdrant's paths need quotes around all but plain names."""
    if '"' in key or "\\" in key:
        raise ValueError(key)
    parts = (part if part.isascii() and part.isidentifier() else f'"{part}"' for part in key.split("."))
    return ".".join([METADATA, *parts])


def _condition(path: str, value: Any) -> models.Condition:
    if value is None:
        return models.IsEmptyCondition(is_empty=models.PayloadField(key=path))
    if isinstance(value, list):
        # An empty `should` would match every point.
        if all(type(item) is str for item in value) or all(type(item) is int for item in value):
            return models.FieldCondition(key=path, match=models.MatchAny(any=value))
        return models.Filter(should=[_condition(path, item) for item in value])
    # A match tells 7 from 7.0, and a range does not. It compares floats, which are exact up to 2**53.
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**53):
        value = {"gte": value, "lte": value}
    if isinstance(value, dict):
        if not value or value.keys() - _BOUNDS:
            raise ValueError(value)
        is_date = any(isinstance(bound, str) for bound in value.values())
        return models.FieldCondition(
            key=path, range=(models.DatetimeRange if is_date else models.Range)(**value)
        )
    return equals(path, value)
