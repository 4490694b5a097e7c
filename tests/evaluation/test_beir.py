import pytest

from lc_integrations.evaluation import Answer, EvaluationError, load_beir


def append(path, text):
    path.write_text(path.read_text() + text, encoding="utf-8")


def test_a_folder_loads_as_the_data_it_was_written_from(beir_folder, dataset):
    assert load_beir(beir_folder) == dataset


@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n\r\n", "utf-8-sig"), ("\r", "utf-16")])
def test_line_ends_encodings_and_blank_lines_change_nothing(beir_folder, dataset, line_end, encoding):
    for path in beir_folder.rglob("*.*"):
        path.write_bytes(path.read_text().replace("\n", line_end).encode(encoding))
    assert load_beir(beir_folder) == dataset


def test_without_spans_answers_are_graded_documents(beir_folder):
    (beir_folder / "spans.jsonl").unlink()
    (beir_folder / "qrels/dev.tsv").write_text("q0\tberlin\t2\nq0\totter\t0\nq1\tgone\t1\nq2\tbread\t0\n")
    loaded = load_beir(beir_folder, "dev")
    assert [query.answers for query in loaded.queries] == [(Answer("berlin", None, 2),)]
    assert "Left out 1 judged" in loaded.notes[0]


def test_a_line_separator_inside_a_text_does_not_end_its_line(beir_folder):
    append(beir_folder / "corpus.jsonl", '{"_id": 7, "text": "a\u2028b"}\n')
    document = load_beir(beir_folder).documents[-1]
    assert (document.id, document.text) == ("7", "a\u2028b")


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("corpus.jsonl", '{"_id": "x"', "corpus.jsonl, line 4"),
        ("corpus.jsonl", '{"_id": "x"}', 'line 4 has no "text"'),
        ("corpus.jsonl", '{"_id": "otter", "text": "again"}', "share the id 'otter'"),
        ("queries.jsonl", '{"_id": "x", "text": null}', "line 6 .* not a string"),
        ("queries.jsonl", '{"_id": "q0", "text": "Other?"}', "share the id 'q0'"),
        ("queries.jsonl", '{"text": "Other?"}', 'line 6 has no "_id"'),
        ("spans.jsonl", '{"query-id": 1, "corpus-id": 1, "start": 0, "end": Infinity}', "line 6 .* numbers"),
        pytest.param("corpus.jsonl", "[" * 100_000, "line 4 is nested", id="deep"),
        ("qrels/test.tsv", "q0 berlin", "line 7: expected a query id"),
    ],
)
def test_a_bad_line_is_named(beir_folder, file, line, message):
    append(beir_folder / file, line)
    with pytest.raises(EvaluationError, match=message):
        load_beir(beir_folder)


def test_a_folder_of_plain_files_asks_for_questions(own_files):
    with pytest.raises(EvaluationError, match="--questions"):
        load_beir(own_files)


@pytest.mark.parametrize(
    "qrels",
    [
        "corpus-id\tquery-id\tscore\nberlin\tq0\t2\n",
        "Judged in May\n\nQuery ID;Note;Corpus ID;Score\nq0;checked;berlin;2.0\n;;;\n",
        "qid,iteration,docid,rel\nq0,0,berlin,2",
        "frage\ttext\twert\nq0\tberlin\t2\t\n",
    ],
)
def test_judgements_are_read_by_their_column_names(beir_folder, qrels):
    (beir_folder / "qrels/test.tsv").write_text(qrels)
    [query] = load_beir(beir_folder).queries
    assert (query.id, query.answers[0].document_id, query.answers[0].grade) == ("q0", "berlin", 2)


@pytest.mark.parametrize(
    ("qrels", "message"), [("", "no row with a score"), ("q0\t7.0\t1", "'q0' and '7.0'")]
)
def test_judgements_that_fit_nothing_say_why(beir_folder, qrels, message):
    (beir_folder / "qrels/test.tsv").write_text(qrels)
    with pytest.raises(EvaluationError, match=message):
        load_beir(beir_folder)
