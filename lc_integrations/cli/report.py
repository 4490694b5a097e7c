"""An evaluation's report in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lc_integrations.cli.terminal import printable
from lc_integrations.evaluation.findings import recommend
from lc_integrations.evaluation.report import Report
from lc_integrations.evaluation.tables import legend, tables


def print_report(report: Report) -> None:
    console = Console()
    for content in tables(report):
        table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
        for number, header in enumerate(content.headers):
            table.add_column(header, justify="right" if number else "left", no_wrap=True)
        for group, rows in content.sections.items():
            indent = " " if group else ""
            if group:
                table.add_row(_plain(group, "italic"))
            for name, *cells in rows:
                table.add_row(_plain(indent + name), *map(_plain, cells))
        # Rich would shorten figures to fit a narrow terminal.
        table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
        console.print(_plain(content.title, "bold"), table, "", crop=False)
    advice = recommend(report)
    console.print(_plain(legend(report), "dim"), "", _plain(f"Use {advice.arm.label}:", "bold"), sep="\n")
    console.print(_plain(f"  {advice.code}"), soft_wrap=True)
    console.print(_plain(advice.reason))


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
