"""Stable digests of plain data."""

import hashlib
import json
from pprint import pformat
from typing import Any


def digest(*values: Any) -> str:
    """32 hex digits that depend on the JSON form of `values` alone, whatever the order of their keys."""
    try:
        text = json.dumps(values, sort_keys=True, default=str)
    except TypeError:  # Keys that JSON cannot hold or sort.
        text = pformat(values)
    return digest_bytes(text.encode(errors="backslashreplace"))


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
