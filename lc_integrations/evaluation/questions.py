"""A file of questions and the passages that answer them, as people save one."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lc_integrations.evaluation.columns import Columns, find_header, rows_under, split_lines
from lc_integrations.evaluation.datasets import EvaluationError
from lc_integrations.readers import read_text

COLUMNS = Columns(
    {
        "question": ("question", "query", "questions", "queries"),
        "passage": ("passage", "passages", "answerpassage", "evidence", "context", "answer", "answers"),
        "file": ("file", "filename", "document", "source", "path"),
    },
    required=("question", "passage"),
)
_FENCE = re.compile(r"\A\s*?```\w* *$|^```\s*\Z", re.MULTILINE)  # Around text copied from a chat.
_EXAMPLE = 'Write each as {"question": "...", "passage": "..."}.'
_COMMENT = re.compile(r"^ *(#|//).*", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    line: int
    text: str
    passage: str
    file: str = ""


def read_questions(path: Path) -> list[Question]:
    """One entry a passage, from CSV, JSON Lines or a JSON list. Blank rows are skipped."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise EvaluationError(f"{path} is a workbook. Save its sheet of questions as CSV.")
    text = _FENCE.sub("", read_text(path))
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith("{")
    questions = []
    for line, row in _json_rows(path, text) if is_json else _csv_rows(path, text):
        question, passages, file = (row.get(field) for field in COLUMNS.names)
        for passage in passages if isinstance(passages, list) and passages else [passages]:
            cells = [_cell(path, line, value) for value in (question, passage, file)]
            if any(cells):
                questions.append(Question(line, *cells))
    if not questions:
        raise EvaluationError(f"{path} holds no questions. Add a row for each, with its passage.")
    return questions


def _cell(path: Path, line: int, value: Any) -> str:
    if isinstance(value, dict | list) and value:
        raise EvaluationError(f"{path}, line {line}: a field is nested. Give each field as plain text.")
    return "" if value in (None, [], {}) else " ".join(str(value).split())


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    # Decoding value by value reads one object a line, indented objects and a list of objects alike.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None
    )  # 2.50 is not 2.5.
    value_start = re.compile(r"[^\s,\[\]]")
    text, line, position, counted = _COMMENT.sub("", text), 1, 0, 0
    while match := value_start.search(text, position):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        try:
            row, position = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            cause = f"invalid JSON at column {error.colno} ({error.msg})"
            raise EvaluationError(f"{path}, line {error.lineno}: {cause}. {_EXAMPLE}") from error
        except RecursionError:
            raise EvaluationError(f"{path}, line {line}: it is nested too deep. {_EXAMPLE}") from None
        fields = COLUMNS.positions(row) if isinstance(row, dict) else None
        if fields is None:
            raise EvaluationError(f"{path}, line {line}: expected a question and a passage. {_EXAMPLE}")
        values = list(row.values())
        yield line, {field: values[column] for field, column in fields.items()}


def _csv_rows(path: Path, text: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    lines = split_lines(text)
    header = find_header(lines, COLUMNS)
    if header is None and text.strip():
        raise EvaluationError(f"{path} has no header row. Name two of its columns question and passage.")
    return rows_under(path, lines, header, COLUMNS) if header else iter(())
