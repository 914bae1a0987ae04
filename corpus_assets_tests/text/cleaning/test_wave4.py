import sys

import pyarrow as pa
import pytest

from corpus_assets.text.cleaning import clean
from corpus_assets.text.cleaning.stream import BATCH_BYTES
from corpus_assets_tests.shared_material import needs_shared
from corpus_assets_tests.text.cleaning import reference
from corpus_assets_tests.text.cleaning.samples import THEMES, random_texts, real_texts

CASES = [
    ("α\r\nβ", "α\nβ"),
    ("<p>Γεια σου</p>", "Γεια σου"),
    ("ένα<br>δύο", "ένα δύο"),
    ("<td>α</td><td>β</td>", "α β"),
    ("κα<b>λη</b>μέρα", "καλημέρα"),
    ("a < b και c > d", "a < b και c > d"),
    ("<email-pii> και <άγνωστο>", "<email-pii> και <άγνωστο>"),
    ("&laquo;ναι&raquo; &amp; &#972;χι", "«ναι» & όχι"),
    ("R&D και a?x=1&copy=2", "R&D και a?x=1&copy=2"),
    ("&lt;div&gt;", "<div>"),
    ("πριν ![](data:image/png;base64,AAAA) μετά", "πριν μετά"),
    ("λέξηGLYPH<12> άλλη/uni03B1", "λέξη άλλη"),
    ("75/hyphenminus77", "75-77"),
    ("και/at home/space", "και/at home/space"),
    ("https://example.gr/g123/a____b", "https://example.gr/g123/a____b"),
    ("καλό\nαƁƂƃƄβ\nτέλος", "καλό\nτέλος"),
    ("Nguyễn, București, Київ 👩\u200d🔬", "Nguyễn, București, Київ 👩\u200d🔬"),
    ("5 µm ½ ﬁ ①", "5 μm 1/2 fi 1"),
    ("1½ ώρα", "1 1/2 ώρα"),
    ("\uf061\uf062\uf067", "αβγ"),
    ("κα\xadλη\u200bμέ�ρα\x00", "καλημέρα"),
    ("α\xa0β  γ", "α β γ"),
    ("Κεφάλαιο.............. 12", "Κεφάλαιο..... 12"),
    ("ε…", "ε..."),
    ("----------------------------------------", "--------------------"),
    ("**έντονο** και α -- β", "**έντονο** και α -- β"),
    ("#### Τίτλος", "#### Τίτλος"),
    ("α\n    εσοχή", "α\n    εσοχή"),
    ("α\n\n\n\nβ", "α\n\nβ"),
    ("μία γραμμή\nδεύτερη γραμμή", "μία γραμμή\nδεύτερη γραμμή"),
    ("```\n<p>a  &amp;  b</p>\n```", "```\n<p>a  &amp;  b</p>\n```"),
    ("ἐν ἀρχῇ ἦν ὁ λόγος", "ἐν ἀρχῇ ἦν ὁ λόγος"),
    ("τέλος (3\x89)", "τέλος (3‰)"),
    ("σελίδα\x0cεπόμενη", "σελίδα\nεπόμενη"),
    ("if a<b and c>d", "if a<b and c>d"),
    ("ένα<script>x()</script> δύο<!-- σχόλιο -->", "ένα δύο"),
    ("μια κανονική πρόταση ȾȵɁɈɆȻ συνεχίζεται", "μια κανονική πρόταση συνεχίζεται"),
]

EDGES = [
    ("α <br> <br/> β</P>\n<p>γ", "α β\nγ"),
    ('<a href="x?a>b"\n class=c>α</a> <p hidden>', "α <p hidden>"),
    ("α<script>β <!-- γ", "αβ <!-- γ"),
    ("α<STYLE>p {}</style >β<script src='x'/>γ</script>", "αβγ"),
    ("![α](https://example.gr/a.png)", "![α](https://example.gr/a.png)"),
    ("![](data:image/svg+xml,rotate(4))α", "α"),
    ("&amp;lt; &#150; &#x1F600; &#xD800;&#99999999999999999999; &Amp;", "&lt; – 😀 &Amp;"),
    ("α GLYPH&lt;3&gt; GLYPH(a) GLYPH[b] GLYPHβ", "α   β"),
    ("HIEROGLYPH GLYPHS glyph glyph(a)", "HIEROGLYPH GLYPHS glyph glyph(a)"),
    ("α<c=3,font=/F1>β/ABCDEF+Arial-Boldγ/gid7δ(cid:9)", "αβγδ"),
    ("αglyph<" + "ω" * 200 + ">", "α"),
    ("glyph<" + "ω" * 201 + ">", "glyph<" + "ω" * 201 + ">"),
    ("α\n" + "/g1" * 9 + "β\nγ", "α\nβ\nγ"),
    ("α\n" + "/g1" * 18 + "β" * 146 + "\nγ", "α\nγ"),
    ("α\n" + "/g1" * 18 + "β" * 147 + "\nγ", "α\n" + "β" * 147 + "\nγ"),
    ("www.example.gr/g1/uni03B1....", "www.example.gr/g1/uni03B1...."),
    ("șțȘȚ " + "ƁααƁααƁ" + "α" * 13, "șțȘȚ " + "ƁααƁααƁ" + "α" * 13),
    ("α\n" + "ƁααƁααƁ" + "α" * 14 + "\nβ", "α\nβ"),
    ("αβγδ ƁƂƃƄ\nαβγ ƁƂƃƄ\nε", "αβγδ \nε"),
    ("\uf053\uf044\uf06d\uf07a\uf0b7\uf060\uf07b 𝐀𝛂𝟗 ⑩ ½½", "ΣΔμζ• Aα9 10 1/2 1/2"),
    ("α\tβ\t\tγ    δ" + " " * 19 + "ε" + " " * 21 + "ζ", "α\tβ γ   δ     ε" + " " * 20 + "ζ"),
    ("α.. β…… γ.… ———— aaaa #### ####### δ", "α.. β..... γ... ——— aaaa ### ##### δ"),
    ("α\n \n\t\n  β\n \nγ", "α\n\n  β\n \nγ"),
    ("````\r\n```\n\n\n\xad½\n````\n½", "````\n```\n\n\n½\n````\n1/2"),
    ("```\nα  β", "```\nα  β"),
    ("```α  β``` γ", "```α β``` γ"),
    ("~~~\nα  β\n~~~\n~~~\nα  β", "~~~\nα  β\n~~~\n~~~\nα β"),
    ("~~~~~~\nα  β\n~~~~~~", "~~~~~\nα β\n~~~~~"),
    (" \n\u200b<p></p>\xa0", ""),
]

# Work that is quadratic in any of these would stall the suite.
FLOODS = [
    *["a.", "1.", "a:", "a@", "GR16 ", "<a ", "<!--", "<script", "![", "![](data:", "&", "&#1"],
    *[
        '<a b="',
        "<a b='\"",
        "glyph<",
        "/g",
        "(cid:1",
        "<c=1,font=/",
        "`",
        "a``` ",
        "~~~a\n",
        "α",
        "Ɓ ",
        "…://",
    ],
]


def cleaned(texts):
    result = clean(pa.array(texts, pa.large_string()))
    result.validate(full=True)
    return result.to_pylist()


@pytest.mark.parametrize(("text", "expected"), CASES + EDGES)
def test_worked_case(text, expected):
    assert cleaned([text]) == [expected]
    assert reference.clean(text) == expected


@pytest.mark.parametrize("theme", THEMES)
def test_agrees_with_the_reference_on_random_text(theme):
    texts = random_texts(theme)
    for text, result in zip(texts, cleaned(texts), strict=True):
        assert result == reference.clean(text), ascii(text)


@needs_shared
def test_agrees_with_the_reference_on_real_text():
    texts = real_texts()
    assert cleaned(texts) == [reference.clean(text) for text in texts]


def test_agrees_with_the_reference_on_every_character():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
    texts = ["a".join(characters[at : at + 100]) for at in range(0, len(characters), 100)]
    assert cleaned(texts) == [reference.clean(text) for text in texts]


def test_nulls_slices_and_empty_arrays():
    texts = pa.array(["πριν", None, " α  β ", "", None, "<br>", "μετά"], pa.large_string())
    assert clean(texts[1:6]).to_pylist() == [None, "α β", "", None, ""]
    assert clean(texts[1:2]).to_pylist() == [None]
    assert clean(texts[:0]).to_pylist() == []
    assert clean(texts).type == pa.large_string()


def test_documents_keep_their_places_across_batches():
    long = "α" * BATCH_BYTES
    texts = ["", f"{long}<!--", "-->", "```", "β  γ", f"<b>{long}", "", None]
    assert cleaned(texts) == ["", f"{long}<!--", "-->", "```", "β γ", long, "", None]


def test_the_text_that_grows_most_fits():
    assert cleaned(["½" * 100_000]) == [" ".join(["1/2"] * 100_000)]


@pytest.mark.parametrize("unit", FLOODS)
def test_a_flood_of_unfinished_constructs_stays(unit):
    text = (unit * (1_000_000 // len(unit))).strip()
    assert cleaned([text]) == [text]


@pytest.mark.parametrize("unit", ["<script>", "<style>", "<br> ", "\n ", "GLYPH ", "ƁƂƃƄ "])
def test_a_flood_of_debris_goes(unit):
    assert cleaned([unit * (1_000_000 // len(unit))]) == [""]
