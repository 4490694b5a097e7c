import zipfile

import pytest

from lc_integrations.readers import UnreadableFile, docx, read_file

W = 'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
STYLES = """<style styleId="berschrift2"><name val="heading 2"/>
    <pPr><numPr><numId val="1"/></numPr></pPr></style>
    <style styleId="Mine"><basedOn val="berschrift2"/></style>
    <style styleId="Loop"><basedOn val="Loop"/></style>"""


def paragraph(text, properties=""):
    return f"<p><pPr>{properties}</pPr><r><t>{text}</t></r></p>"


def row(*cells):
    return "<tr>" + "".join(f"<tc>{paragraph(cell)}</tc>" for cell in cells) + "</tr>"


@pytest.fixture
def read(tmp_path):
    def read(body, notes=""):
        with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", f"<document {W}><body>{body}</body></document>")
            archive.writestr("word/styles.xml", f"<styles {W}>{STYLES}</styles>")
            archive.writestr("word/footnotes.xml", f"<footnotes {W}>{notes}</footnotes>")
            archive.writestr("docProps/core.xml", "<coreProperties><title>Pumps</title></coreProperties>")
        [document] = read_file(tmp_path / "a.docx")
        return document

    return read


def test_headings_lists_tables_and_notes_come_in_order(read):
    document = read(
        paragraph("Parts", '<pStyle val="Mine"/>')
        + paragraph("", '<pStyle val="berschrift2"/>')
        + paragraph("R&amp;D", '<pStyle val="Loop"/>')
        + f"<tbl>{row('a', 'b', 'c')}{row('1', '', '3')}</tbl>"
        + paragraph("seal", '<numPr><numId val="2"/></numPr>')
        + paragraph("Care", '<outlineLvl val="0"/>'),
        notes=paragraph("A note."),
    )
    assert document.text == "## Parts\n\nR&D\n\na | b | c\n1 | | 3\n\n- seal\n\n# Care\n\nA note."
    assert document.metadata["title"] == "Pumps"


def test_the_text_is_what_word_shows_with_changes_accepted(read):
    box = f"<txbxContent>{paragraph('Box')}</txbxContent>"
    document = read(
        "<sdt><p><r><t>Re</t></r><del><r><delText>old</delText></r></del><ins><r><t>new</t></r></ins>"
        "<moveFrom><r><t>moved</t></r></moveFrom><r><instrText>PAGE</instrText><tab/><t>10</t></r>"
        '<r><rPr><vertAlign val="superscript"/></rPr><t>3</t></r>'
        f"<AlternateContent><Choice>{box}</Choice><Fallback>{box}</Fallback></AlternateContent></p></sdt>"
    )
    assert document.text == "Renew 10^3\n\nBox"


def test_a_zip_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr(docx, "MAX_XML_BYTES", 1_000_000)
    with pytest.raises(UnreadableFile, match="Unpacked, it is over the size limit of 1 MB"):
        read(" " * 1_000_000)


def test_broken_xml_is_refused(read):
    with pytest.raises(UnreadableFile, match="corrupt"):
        read("<p>")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04cut", "corrupt"),
        (b"PK\x05\x06" + bytes(18), "not a DOCX"),
        (b"\xd0\xcf\x11\xe0", "encrypted"),
    ],
)
def test_other_files_are_refused(tmp_path, data, cause):
    (tmp_path / "a.docx").write_bytes(data)
    with pytest.raises(UnreadableFile, match=cause):
        list(read_file(tmp_path / "a.docx"))


def test_values_after_a_merged_cell_stay_in_their_columns(read):
    merged = row("1", "3").replace("<tc>", '<tc><tcPr><gridSpan val="2"/></tcPr>', 1)
    assert read(f"<tbl>{row('a', 'b', 'c')}{merged}</tbl>").text == "a | b | c\n1 | | 3"


def test_deeply_nested_tables_are_read(read):
    assert read("<tbl><tr><tc>" * 2000 + paragraph("deep") + "</tc></tr></tbl>" * 2000).text == "deep"


def test_content_that_word_has_yet_to_convert_is_not_lost_silently(read):
    with pytest.raises(UnreadableFile, match="save it again"):
        read("<altChunk/>")
    with pytest.warns(UserWarning, match="save it again"):
        assert read(paragraph("Cover") + "<altChunk/>").text == "Cover"


@pytest.mark.parametrize("name", ["A.DOCX", "download", "a.doc"])
def test_the_suffix_may_be_missing_or_old(read, tmp_path, name):
    read(paragraph("Hi"))
    [document] = read_file((tmp_path / "a.docx").rename(tmp_path / name))
    assert document.text == "Hi"


def test_a_document_of_pasted_scans_is_refused(read):
    picture = "<p><r><drawing/></r></p>"
    assert read(picture + paragraph("Caption")).text == "Caption"
    with pytest.raises(UnreadableFile, match="OCR"):
        read(picture)
