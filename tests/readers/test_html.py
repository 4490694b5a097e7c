import pytest

from lc_integrations.readers import UnreadableFile, read_file
from lc_integrations.readers.html import MAX_DEPTH


@pytest.fixture
def read(tmp_path):
    def read(markup):
        (tmp_path / "a.html").write_bytes(markup.encode())
        [document] = read_file(tmp_path / "a.html")
        return document

    return read


def test_a_page_keeps_its_content_and_drops_its_frame(read):
    document = read("""<meta charset="latin-1"><title>Pump\n guide</title><style>p {}</style>
        <nav><a>Home</a></nav><div role="navigation">Next</div><script>let a = "<p>x</p>"</script>
        <!-- no --><form><header><h1>Pumps<a class="headerlink">¶</a></h1></header>
        <svg><title>Icon</title></svg>
        <p>Caf&eacute; and\n  <b>thé</b>s.</p><aside>Mind the seal.</aside>
        <footer>Call us.</footer></form>""")
    assert document.text == "# Pumps\n\nCafé and thés.\n\nMind the seal.\n\nCall us."
    assert document.metadata["title"] == "Pump guide"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<h2><div>A</div><br>B</h2><h3></h3>c", "## A B\n\nc"),
        ("<ul><li><p>a</p><li>b</ul>c", "- a\n- b\n\nc"),
        ("a<br>b<br><br>c", "a\nb\n\nc"),
        ("<pre><code># a\n  <b>b</b></code></pre>", "```\n# a\n  b\n```"),
        (
            "<table><tr><th>a<th>b<th>c<tr><td><p>1<td><td><p>3<tr><td><td>2</table>",
            "a | b | c\n1 | | 3\n| 2",
        ),
        ("<table><tr><td>a<td><h1>B</h1><p>c<p>d</table>", "a\n\n# B\n\nc\n\nd"),
        ('<table><tr><td colspan="2">a<td colspan="x">b<td>c</table>', "a | | b | c"),
        pytest.param("<p>" + "word \n " * 30_000, " ".join(["word"] * 30_000), id="long"),
        ("10<sup>3</sup> on the 2<sup>nd</sup>", "10^3 on the 2nd"),
        ("<html><body>a</body></html><p>b", "a\n\nb"),
        ("<nav>Home<p>Content", "Home\n\nContent"),
        ("<select><option>a<p>Content", "a\n\nContent"),
        ("<nav>Only contents</nav>", "Only contents"),
        ('<?xml version="1.0"?><html><head><script src="a"/></head><body>a</body></html>', "a"),
        ("<!-- nothing -->", ""),
        pytest.param("<div>" * 5000 + "deep" + "</div>" * 5000 + "end", "deep\nend", id="deep"),
    ],
)
def test_layout(read, markup, text):
    assert read(markup).text == text


def test_markup_that_cannot_be_read_whole_is_refused(read):
    with pytest.raises(UnreadableFile, match="nested"):
        read("<div>" * (MAX_DEPTH + 1))
    with pytest.raises(UnreadableFile, match="never closed"):
        read("<title>Pumps<p>Content</p>")
