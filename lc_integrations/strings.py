"""Places in a text, and text that native libraries accept."""

import re
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """`text` with lone surrogates, which native libraries reject, replaced one for one."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text
