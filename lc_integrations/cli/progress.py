"""Progress bars on standard error, shown only in a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lc_integrations.cli.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bar(template: str) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn(template, markup=False)
    return Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    )


@contextmanager
def progress_by_share() -> Iterator[Callable[[str, float], None]]:
    """Gives a function to call with what is running, and the share of the work that is done."""
    with progress_bar("{task.percentage:.0f}% {task.description}") as bar:
        task = bar.add_task("", total=1)
        yield lambda running, done: bar.update(task, description=printable(running), completed=done)
