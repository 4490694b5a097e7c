"""A web page's content as text.

Only what the markup itself calls navigation or code is dropped. Guessing at the main article loses content.
"""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from lc_integrations.readers.layout import LINE, PARAGRAPH, Layout
from lc_integrations.readers.problems import UnreadableFile, check_length
from lc_integrations.readers.text import read_text

MAX_DEPTH = 50_000

_NOT_CONTENT = {"script", "style", "template", "iframe", "noembed", "select", "datalist", "annotation", "rp"}
_NAVIGATION_ROLES = {"navigation", "search", "menu", "menubar", "toolbar"}
# The permalinks, edit links and language menus of Sphinx, MkDocs, Docusaurus and MediaWiki.
_LINK_CLASSES = {"headerlink", "hash-link", "mw-editsection", "mw-jump-link", "mw-portlet"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINES = {"li", "dt", "dd", "div", "caption", "summary", "legend"}
_PARAGRAPHS = {
    *("p", "ul", "ol", "dl", "table", "blockquote", "figure", "figcaption", "hr", "address", "details"),
    *("main", "article", "section", "aside", "header", "footer", "nav", "form", "fieldset", "center", "body"),
}
_SPACED = {"button", "label", "option", "img", "input", "select", "text", "textarea"}


def read_html(path: Path) -> tuple[str, str]:
    """The text and the title."""
    from lxml import etree

    markup = read_text(path).encode()
    # Events in place of a tree: libxml2 silently stops building a tree at a depth that sloppy pages reach.
    page = _Page(path, _unclosed(markup))
    etree.fromstring(markup or b" ", etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True))
    title = "".join(page.title)
    if not page.content.parts and re.search(r"(?i)<(/|body)", title):
        raise UnreadableFile(path, "Its <title> is never closed. Add </title>.")
    return page.content.text or page.navigation.text, title


def _unclosed(markup: bytes) -> set[str]:
    """Which of the elements that we drop are left open, and so hold the rest of the page."""
    tags = Counter(tag.lower() for tag in re.findall(rb"(?i)<(/?(?:nav|select))[\s>]", markup))
    return {tag for tag in ("nav", "select") if tags[tag.encode()] > tags[f"/{tag}".encode()]}


class _Page:
    """A target for lxml's parser, which closes every element that it opens."""

    def __init__(self, path: Path, unclosed: set[str]) -> None:
        self.path = path
        self.unclosed = unclosed
        self.title: list[str] = []
        self.content = Layout()
        self.navigation = Layout()  # Kept for a page that has nothing else, such as a table of contents.
        self._open: list[tuple[Layout | None, str]] = [(self.content, "flow")]
        self._code: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            reason = f"Its elements are nested over {MAX_DEPTH:,} deep. Close its tags, or save it as text."
            raise UnreadableFile(self.path, reason)
        layout, mode = self._open[-1]
        attributes = attributes or {}  # lxml's stand-in for none is slow to look into.
        role = attributes.get("role", "")
        if tag == "title":
            layout, mode = None, "flow" if self.title or self.content.parts or mode == "svg" else "title"
        elif tag in self.unclosed:
            pass
        elif tag in _NOT_CONTENT or _LINK_CLASSES.intersection(attributes.get("class", "").split()):
            layout = None
        elif layout and (tag in ("main", "article") or role == "main"):
            layout = self.content
        elif layout and (tag == "nav" or role in _NAVIGATION_ROLES):
            layout = self.navigation
        if layout:
            mode = self._start_element(layout, tag, mode)
            if tag in ("td", "th") and "colspan" in attributes:
                layout.span_cell(attributes["colspan"])
        self._open.append((layout, mode))

    def _start_element(self, layout: Layout, tag: str, mode: str) -> str:
        """Lay out an element's start, and return the mode of what is inside it."""
        if mode == "code":
            self._code.append("\n" if tag == "br" else "")
        elif tag == "pre":
            return "code"
        elif tag in _HEADINGS and mode != "heading":
            layout.end(PARAGRAPH)
            layout.mark(_HEADINGS[tag])
            return "heading"
        elif tag == "tr":
            layout.start_row()
        elif tag in ("td", "th"):
            layout.start_cell()
        elif tag == "sup":
            layout.raised = True
        elif tag == "li" and mode != "heading":
            layout.end(LINE)
            layout.mark("- ")
            return "item"
        elif tag == "br" and mode != "heading":
            layout.line_break()
        else:
            _separate(layout, tag, mode)
        return "svg" if tag == "svg" and mode == "flow" else mode

    def end(self, tag: str) -> None:
        layout, mode = self._open.pop()
        outer_mode = self._open[-1][1]
        if not layout:
            return
        if outer_mode == "code":
            self._code.append("\n" if tag in _LINES and self._code[-1:] != ["\n"] else "")
        elif mode == "code":
            self._end_code(layout)
        elif tag == "tr":
            layout.end_row()
        elif tag == "sup":
            layout.raised = False
        elif (tag in _HEADINGS or tag == "li") and outer_mode != "heading":
            layout.mark("")
            layout.end(LINE if tag == "li" else PARAGRAPH)
        else:
            _separate(layout, tag, outer_mode)

    def _end_code(self, layout: Layout) -> None:
        code, self._code = "".join(self._code).lstrip("\n").rstrip(), []
        layout.end(PARAGRAPH)
        if code:
            layout.add_verbatim(f"```\n{code}\n```")  # The fence keeps `# comments` from becoming headings.
            layout.end(PARAGRAPH)

    def data(self, text: str) -> None:
        layout, mode = self._open[-1]
        if mode == "title":
            self.title.append(text)
        elif layout and mode == "code":
            self._code.append(text)
        elif layout:
            layout.add(text)
            check_length(self.path, layout.length)

    def close(self) -> None:
        pass


def _separate(layout: Layout, tag: str, mode: str) -> None:
    is_block = tag in _PARAGRAPHS or tag in _LINES
    if tag in _SPACED or (mode == "heading" and (is_block or tag == "br")):
        layout.space()
    elif is_block:
        layout.end(PARAGRAPH if tag in _PARAGRAPHS and mode != "item" else LINE)
