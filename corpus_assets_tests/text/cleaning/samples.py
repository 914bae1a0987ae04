"""Texts on which the compiled rules and the reference must agree."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_assets_tests.shared_material import SHARED

PLAIN = ["α", "λόγος", "ї", "ἀ", "a", "Z", "1", "😀", " ", " ", "\n", "\t", "\xa0", "\u2028"]
# Each theme is pieces of constructs, so that a random text has whole, broken and nested ones.
THEMES = {
    "markup": "< > </ /> <p <P> </td> <br> <b> <a <h1 <h7> <blockquote> = \" ' x=y x=\" x=' "
    "<!-- --> - <script> </script> <style <style> </STYLE ![ ] ](data: ![](DATA: ( )",
    "entities": "& &# &#x &#X ; ; amp lt nGt &amp; &nbsp; &NewLine; &shy; 0 9 13 150 129 D800 3b1 "
    "1F600 110000 &CounterClockwiseContourIntegral",
    "glyphs": "GLYPH glyph gLyph< < > ( ) [ ] <c=1 ,font=/ <c=2,font=/F> / /ABCDEF + - _ /uni "
    f"03 B1 /g /gid /g1 {'/g1' * 5} (cid: (cid:7) /hyphenminus :// www. WWW. {'ω' * 99}",
    "residue": "Ɓ ƂƄ ʯʯʯ ʰ ſ ș ȗȜ ț ȾȵɁɈ ααααααααα 12345 ÀÿÀ é Ā",
    "characters": "\r \r\n \v \f \x00 \x1f \x7f \x81 \x85 \x89 \xad \u03a2 \u200b \u200d \ufeff "
    "\ufffd \ue000 \uf020 \uf031 \uf060 \uf061 \U000f0000 ½ ⅒ ① ﬃ µ 𝟗 \u2003 \u3000 ÀÿÀ",
    "runs": ". .. … - --- — ——— – # ## #### _ ************ \\\\ !! aaaa :// www. \n\n \n \t",
    "fences": "``` \n``` \n```\n ` \n~~~ \n~~~\n ~ \n\n \r\n <!-- --> <b> &amp; "
    "\xad \uf061 .... ÀÿÀÿ",
}
THEMES["everything"] = " ".join(THEMES.values())


def random_texts(theme, count=3000):
    generator = random.Random(theme)
    pieces = THEMES[theme].split(" ")
    # Attributes need the space before them.
    pieces = [f" {piece}" if piece.startswith("x=") else piece for piece in pieces]
    texts = []
    for _ in range(count):
        few = generator.sample(pieces, 8) + generator.sample(PLAIN, 4)
        texts.append("".join(generator.choices(few, k=generator.randrange(40))))
    return texts


def real_texts():
    """The start of a few documents from each corpus."""
    texts = pq.read_table(SHARED / "corpora/gazette/part-1.parquet")["text"][::20].to_pylist()
    for path in sorted((SHARED / "corpora").glob("*.jsonl.zst")):
        lines = pa.input_stream(path).read(4_000_000).split(b"\n")[:-1]
        texts += [json.loads(line)["text"] for line in lines[:5]]
    return [text[:30_000] for text in texts]
