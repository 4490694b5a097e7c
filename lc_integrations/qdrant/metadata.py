"""Users' values as a server stores them. The embedded store accepts more, and could then not be moved."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np

from lc_integrations.strings import encodable


def storable_name(name: str) -> str:
    """Valid Unicode that keeps apart names which differ only in undecodable bytes."""
    return name.encode(errors="backslashreplace").decode()


def storable(value: Any) -> Any:
    """A deep copy in plain JSON types. Raises TypeError for a value that has no JSON form."""
    if isinstance(value, Enum):
        return storable(value.value)
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return storable(value.tolist())
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {storable_name(str(key)): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(storable, value), key=repr)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, PurePath | UUID | Decimal):
        return encodable(str(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return storable(dataclasses.asdict(value))
    raise TypeError(f"a value of type {type(value).__name__}")
