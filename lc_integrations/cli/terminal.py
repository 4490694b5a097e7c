"""Printing users' text as text: no escape code or markup in it takes effect."""

import json
import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any, TextIO

from typer import secho

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "", *, bold: bool = False) -> None:
    """One line of a result, on standard output."""
    secho(printable(text), bold=bold or None)


def say_passage(text: str, indent: str) -> None:
    """Keeps the lines of code and tables. Only a terminal gets long ones wrapped."""
    width = max(shutil.get_terminal_size().columns - len(indent), 20)
    for line in filter(str.strip, text.expandtabs(4).splitlines()):
        for part in textwrap.wrap(line, width) if sys.stdout.isatty() else [line]:
            say(indent + part)


def tell(text: str) -> None:
    """A remark or an error in one line, on standard error."""
    print(printable(" ".join(filter(None, map(str.strip, text.splitlines()))), sys.stderr), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def short_path(path: str) -> str:
    """Without the current folder in front."""
    return path.removeprefix(str(Path.cwd() / "_")[:-1])


def printable(text: str, stream: TextIO | None = None) -> str:
    encoding = (stream or sys.stdout).encoding or "utf-8"
    return _CONTROLS.sub("\ufffd", text).encode(encoding, "replace").decode(encoding)
