"""Lay out headings, paragraphs, lists and tables as plain text in the manner of Markdown."""

import re

LINE, PARAGRAPH = 1, 2
_SPACES = re.compile(r"[ \t\n\r\f\xa0]+")
_SLICE = 1 << 16  # A substitution holds all its pieces at once.
_MAX_SPAN = 20  # `colspan="1000"` is a way to say "the whole row".
_NUMBER = re.compile(r"[-−]?\d")


class Layout:
    """Breaks and markers wait for the next words, so that empty elements leave no trace."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.length = 0
        self._newlines = 0
        self._gap = ""
        self._marker = ""
        self._columns = 0  # Those that the last cell takes.
        self._bars = 0
        self._row_gap: int | None = None  # The break before a row, until the row has words.
        self.raised = False
        """Whether the next words are a superscript."""

    @property
    def text(self) -> str:
        return "".join(self.parts)

    def add(self, text: str) -> None:
        """Running text, in which any run of white space is one space."""
        if len(text) > _SLICE:
            for start in range(0, len(text), _SLICE):
                self.add(text[start : start + _SLICE])
            return
        text = text.replace("\xad", "")
        if "  " in text or not text.isprintable():
            text = _SPACES.sub(" ", text)
        if text.startswith(" "):
            self.space()
        if words := text.strip(" "):
            self.add_verbatim(words)
            if text.endswith(" "):
                self.space()

    def add_verbatim(self, text: str) -> None:
        gap, marker = "\n" * self._newlines or self._gap, self._marker
        opens_cell = self._bars or self._row_gap is not None
        if opens_cell and not marker and not text.startswith("```"):
            gap, marker = "\n" * self._row_gap if self._row_gap else " ", "| " * self._bars
        elif self.raised and not gap and self.parts and self.parts[-1][-1].isdigit() and _NUMBER.match(text):
            gap = "^"  # 10³ is not 103.
        self.parts.append((gap if self.parts else "") + marker + text)
        self.length += len(self.parts[-1])
        self._newlines, self._bars, self._gap, self._marker = 0, 0, "", ""
        self._row_gap, self.raised = None, False

    def space(self) -> None:
        self._gap = self._gap or " "

    def end(self, newlines: int) -> None:
        """End the line or the paragraph."""
        self._newlines = max(self._newlines, newlines)

    def line_break(self) -> None:
        """Two in a row end the paragraph."""
        self._newlines = min(self._newlines + LINE, PARAGRAPH)

    def mark(self, marker: str) -> None:
        """Put a heading's or list item's marker before the next words; "" takes it back."""
        self._marker = marker

    def start_row(self) -> None:
        self.end(LINE)
        self._columns, self._bars, self._row_gap = 0, 0, self._newlines

    def start_cell(self) -> None:
        """An empty cell keeps its bar, so that the values after it stay in their columns."""
        self._bars += self._columns
        self._columns = 1

    def span_cell(self, columns: str) -> None:
        """So does each column under a merged cell."""
        if re.fullmatch("[1-9][0-9]{0,3}", columns):
            self._columns = min(int(columns), _MAX_SPAN)

    def end_row(self) -> None:
        self._bars, self._newlines, self._row_gap = 0, self._row_gap or LINE, None
