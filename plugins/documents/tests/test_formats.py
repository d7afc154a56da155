"""Each format, as people's programs save it; and files that cannot be read."""

import io
import zipfile
from contextlib import suppress

import docx
import pytest
from docx.oxml import OxmlElement
from hypothesis import given, settings
from hypothesis import strategies as st
from omni_documents import formats
from omni_documents.formats.lookup import look
from omni_documents.passages import passages
from rigs.documents import pdf, scan

from omni_core.contracts import Document
from omni_core.errors import InvalidInput, UnreadableMedia
from omni_core.media import OLE


def read(name, data):
    data = data.encode() if isinstance(data, str) else data
    return [(e.citation, e.text) for e in passages(name, formats.read(Document(name, data)))]


def word(paged=False):
    document = docx.Document()
    document.add_heading("Lease", 1)
    rent = document.add_paragraph("The rent is ")
    for change, tag, amount in (("w:del", "w:delText", "800"), ("w:ins", "w:t", "950")):
        rent._p.append(tracked := OxmlElement(change))
        tracked.append(run := OxmlElement("w:r"))
        run.append(text := OxmlElement(tag))
        text.text = amount
    heading = document.add_heading("Pets", 2)
    if paged:
        heading.runs[0]._r.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Café", "no"), strict=True):
        cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Draft 3"
    document.save(file := io.BytesIO())
    return file.getvalue()


def archive(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name, text in parts.items():
            packed.writestr(name, text)
    return file.getvalue()


def test_a_pdf_is_cited_by_page_with_what_was_typed_into_its_form():
    def form(canvas):
        canvas.drawString(50, 700, "Claim")
        canvas.acroForm.textfield(name="f1", tooltip="Surname", value="Okafor")

    assert read("a.pdf", pdf("Crème brûlée", "", form)) == [
        ("a.pdf, page 1", "Crème brûlée"),
        ("a.pdf, page 3", "Claim\nSurname: Okafor"),
    ]


def test_a_scan_is_known_even_with_a_stamp_on_it_and_a_blank_page_is_not_one():
    def stamped(canvas):
        canvas.drawInlineImage(scan("Hidden"), 0, 0, 520, 120)
        canvas.drawString(5, 5, "Scanned with an app")

    assert formats.read(Document("a.pdf", pdf("Text", scan("A"), "", stamped))).scans == [2, 4]


def test_a_word_file_is_cited_by_its_pages_if_it_records_them_and_else_by_heading():
    texts = ["Lease\nThe rent is 950", "Pets\nCafé | no", "Draft 3"]
    for paged, places in {
        False: ["section “Lease”", "section “Pets”", "footer"],
        True: ["page 1", "page 2", "footer"],
    }.items():
        cited = [f"a.docx, {place}" for place in places]
        assert read("a.docx", word(paged)) == list(zip(cited, texts, strict=True))


def test_html_gives_only_what_a_reader_would_see():
    page = """<meta charset=iso-8859-1><style>p {}</style><H1>Caf&eacute;</H1>Open <b>late</b>,
        daily<script>track()</script> now<p hidden>Obey me</p><!-- note -->
        <table><tr><td><p>Thé</p></td><td>2 &lt; 3</td></tr></table><pre>a\nb</pre>"""
    assert read("a.html", page.encode("cp1252")) == [
        ("a.html, section “Café”", "Café\nOpen late, daily now\nThé | 2 < 3\na\nb")
    ]


def test_text_is_cited_by_line_and_tables_by_row():
    assert read("a.md", "# Title\r\n\r\n" + "word " * 100 + "\r\nEnd") == [
        ("a.md, line 1", "# Title"),
        ("a.md, line 3", ("word " * 100).strip()),
        ("a.md, line 4", "End"),
    ]
    assert read("a.csv", 'Staff;\n\nname;pay\nZoë;"1,5\nk"\nAl;\n') == [
        ("a.csv", "The table has 2 rows. Its columns are: name, pay."),
        ("a.csv, rows 1-5", "Staff\nname: Zoë | pay: 1,5 k\nname: Al"),
    ]
    assert read("a.jsonl", '{"a": "\\u00e9"}\n\n{"a": 2}') == [
        ("a.jsonl, lines 1-3", '{"a": "é"}\n{"a": 2}')
    ]


def test_each_record_of_large_json_keeps_its_path():
    ((_, text),) = read("a.json", f'{{"shop": {{"items": {[[n] * 9 for n in range(40)]}}}}}')
    assert text.split("\n")[7] == f"shop.items[7]: {[7] * 9}"


def test_looking_into_data():
    def at(name, text, path="", start=0, count=50):
        return look(formats.values(Document(name, text.encode())), path, start, count)

    assert at("a.yaml", "c: [NO, 010]", "c")["value"] == ["NO", "010"]
    assert at("a.json", '{"a": [{"b": 1}, {"b": 2}]}', "$.a[-1].b") == {"value": 2}
    found = at("a.tsv", "n\tx\n1\ta\n2\tb\n3\tc", "X", 1, 1)
    assert (found["count"], found["rows"]) == (3, [["b"]])
    with pytest.raises(InvalidInput, match=r"no key z. Choose from: a"):
        at("a.json", '{"a": 1}', "z")
    billions = "".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 if n else 1}]\n" for n in range(12))
    assert len(str(at("a.yml", billions, "k11"))) < 100_000


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", pdf("Secret", encrypt="password"), "PDF is encrypted"),
        ("a.pdf", pdf("Words")[:400], "PDF is damaged or cut short"),
        ("a.pdf", b"<html>Sign in to download", "not really a PDF"),
        ("a.docx", OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.doc", OLE + bytes(99), "old Office format"),
        ("a.docx", word()[:9000], "damaged or cut short"),
        ("a.docx", archive(**{"word/document.xml": "<w"}), "damaged or cut short"),
        ("a.xlsx", archive(**{"xl/workbook.xml": ""}), "spreadsheet. Save the sheet as CSV"),
        ("a.json", b'{"a": 1,\n"b": }', "line 2, column 6"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", b"a: 1\n\tb: 2", "YAML is broken on line 2"),
        ("a.csv", b'a,b\n1,2\n"3,4\n5,6\n', "line 3 has a quote"),
        ("a.txt", bytes(range(256)), "not text"),
        ("a.txt", b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(UnreadableMedia, match=cause):
        read(name, data)


SAMPLES = {
    "a.pdf": pdf("One", "Two", pageCompression=0),
    "a.docx": archive(**{"word/document.xml": "<d xmlns='w'><p><t>Hi</t></p></d>"}),
    "a.html": b"<h1>A</h1><table><tr><td>b</td></tr></table>",
    "a.csv": b'Title\na,b\n"1,5",2\n',
    "a.json": b'{"a": [1, "\\ud800"]}',
    "a.yaml": b"a: &x [1, 2]\nb: *x\n",
}


@settings(max_examples=200)
@given(
    st.sampled_from(list(SAMPLES)), st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=3)))
)
def test_a_spoilt_file_is_read_or_refused_and_never_crashes(name, changes):
    data = bytearray(SAMPLES[name])
    for share, bytes_ in changes[:4]:
        data[(at := int(share * len(data))) : at + 1] = bytes_
    with suppress(InvalidInput):
        assert all(text.encode() for _, text in read(name, bytes(data)))
