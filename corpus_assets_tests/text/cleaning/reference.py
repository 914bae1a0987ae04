"""The cleaning rules, slowly and obviously: one document at a time, with regular expressions."""

import re
import unicodedata
from html.entities import html5

from corpus_assets.text.cleaning.characters import SYMBOL_FONT
from corpus_assets.text.cleaning.markup import INLINE_ELEMENTS, SEPARATING_ELEMENTS

SPACES = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
TOKEN = re.compile(f"[^{SPACES}]+")
LINE = re.compile(r"[^\n]*\n|[^\n]+")
# No valid text holds a surrogate.
SEPARATOR = "\ud800"

ATTRIBUTES = r"""(?:[ \t\n]+[\w:.-]+[ \t\n]*=[ \t\n]*(?:"[^"]*"|'[^']*'|[^ \t\n"'<>]++))*[ \t\n]*"""
MARKUP = re.compile(
    r"!\[[^][\n]*\]\(data:(?:[^()\n]|\([^()\n]*\))*\)"
    r"|<!(?=--).*?-->"
    rf"|<(?P<raw>script|style){ATTRIBUTES}>.*?</(?P=raw)[ \t\n]*>"
    rf"|</?(?P<separating>{'|'.join(SEPARATING_ELEMENTS.split())}){ATTRIBUTES}/?>"
    rf"|</?(?:script|style|{'|'.join(INLINE_ELEMENTS.split())}){ATTRIBUTES}/?>",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)
DEBRIS = re.compile(
    r"(?i:glyph)<[^>\n]{0,200}>|GLYPH\([^)\n]{0,200}\)|GLYPH\[[^]\n]{0,200}\]|\bGLYPH\b"
    r"|<c=\d+,font=/[^<> \t\n]+>|/[A-Z]{6}\+[\w-]+|/uni[0-9A-Fa-f]{4,6}|/g(?:id)?\d+"
    r"|\(cid:\d+\)|/hyphenminus",
    re.ASCII,
)
RESIDUE = "[\u0180-\u0217\u021c-\u02af]"
FRACTION = "[¼-¾⅐-⅞↉]"
FOLDED = re.compile(
    f"[\ufb00-\ufb06µ\xa0\u2000-\u200a\u202f\u205f\u3000①-⑩\U0001d400-\U0001d7ff\uf020-\uf07a\uf0b7]"
    f"|{FRACTION}"
)
DELETED = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u03a2\u200b\u200e\u200f\u2060\ufeff\ufffd"
    "\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd]"
)
RUN = re.compile(r"[ \t]{2,}|[.…]{2,}|…|([-‐‑‒–—―|_*=#~/\\!%@^])\1+")


def from_windows_1252(character):
    return bytes([ord(character)]).decode("cp1252", "ignore") or character


def repair(text):
    text = re.sub(r"\r\n|[\r\v\f]", "\n", text)
    return re.sub("[\x80-\x9f]", lambda found: from_windows_1252(found[0]), text)


def split_fences(text):
    """Prose, code, prose and so on."""
    fence = re.compile(
        r"^ {0,3}(`{3,}+)[^`\n]*$(?:.*?\n {0,3}\1`*[ \t]*$|.*)"
        r"|^ {0,3}~~~(?!~)[^\n]*$.*?\n {0,3}~{3,}[ \t]*$",
        re.MULTILINE | re.DOTALL,
    )
    cuts = [0, *(cut for found in fence.finditer(text) for cut in found.span()), len(text)]
    return [text[cuts[part] : cuts[part + 1]] for part in range(len(cuts) - 1)]


def remove_markup(text):
    text = MARKUP.sub(lambda found: SEPARATOR if found["separating"] else "", text)
    word = f"[^ \t\n{SEPARATOR}]"
    text = re.sub(f"(?<={word})[ \t]*{SEPARATOR}[ \t{SEPARATOR}]*(?={word})", " ", text)
    return text.replace(SEPARATOR, "")


def decode_entity(found):
    if found[3]:
        return html5.get(f"{found[3]};", found[0])
    code = int(found[1]) if found[1] else int(found[2], 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return "\ufffd"
    return from_windows_1252(chr(code)) if 0x80 <= code < 0xA0 else chr(code)


def read_prose(text):
    entity = r"&(?:#([0-9]+)|#[xX]([0-9a-fA-F]+)|([A-Za-z0-9]+));"
    return re.sub(entity, decode_entity, remove_markup(text))


def url_positions(text):
    return {
        at
        for token in TOKEN.finditer(text)
        if "://" in token[0] or token[0].lower().startswith("www.")
        for at in range(*token.span())
    }


def remove_glyph_debris(line):
    if not DEBRIS.search(line):
        return line
    urls, kept, at, matches = url_positions(line), "", 0, 0
    while at < len(line):
        found = None if at in urls else DEBRIS.match(line, at)
        kept += line[at] if not found else "-" if found[0] == "/hyphenminus" else ""
        at, matches = (found.end(), matches + 1) if found else (at + 1, matches)
    non_spaces = sum(character not in SPACES for character in line)
    return "" if matches >= 10 and 100 * matches >= 9 * non_spaces else kept


def is_residue(token):
    dense = len(token) > 20 and 10 * len(re.findall(RESIDUE, token)) > len(token)
    return dense or re.search(RESIDUE * 4, token)


def remove_font_residue(line):
    if not re.search(RESIDUE, line):
        return line
    kept = TOKEN.sub(lambda token: "" if is_residue(token[0]) else token[0], line)
    left = sum(map(str.isalpha, kept))
    return "" if left < sum(map(str.isalpha, line)) - left else kept


def remove_debris(text):
    return LINE.sub(lambda line: remove_font_residue(remove_glyph_debris(line[0])), text)


def fold_character(found):
    code = ord(found[0])
    if 0xF020 <= code <= 0xF0B7:
        return "•" if code == 0xF0B7 else SYMBOL_FONT[code - 0xF020]
    plain = unicodedata.normalize("NFKC", found[0]).replace("\u2044", "/")
    return SEPARATOR + plain if re.match(FRACTION, found[0]) else plain


def fold(text):
    text = re.sub(f"(?<=[0-9]){SEPARATOR}", " ", FOLDED.sub(fold_character, text))
    return text.replace(SEPARATOR, "")


def rung(length):
    return 1 if length <= 2 else 3 if length <= 4 else 5 if length <= 19 else 20


def shorten_runs(line):
    def shorten(run):
        before, after = line[: run.start()], line[run.end() :]
        if run[0][0] in " \t":
            return " " * rung(len(run[0])) if before else run[0]
        heading = re.fullmatch(" {0,3}#{1,6}", before + run[0]) and after[:1] in " \t\n"
        spelled = run[0].replace("…", "...")
        if heading or len(spelled) == 2 or run.start() in url_positions(line):
            return run[0]
        return spelled[0] * rung(len(spelled))

    return RUN.sub(shorten, line)


def clean_prose(text):
    text = DELETED.sub("", fold(remove_debris(read_prose(text))))
    text = LINE.sub(lambda line: shorten_runs(line[0]), text)
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text)


def clean(text):
    parts = split_fences(repair(text))
    parts[::2] = map(clean_prose, parts[::2])
    parts[1::2] = [DELETED.sub("", code) for code in parts[1::2]]
    return "".join(parts).strip(SPACES)


def mojibake_badness(text):
    lost = 0
    for number, part in enumerate(split_fences(repair(text))):
        if number % 2 == 0:
            prose = read_prose(part)
            without_debris = remove_debris(prose)
            lost += len(prose) - len(without_debris)
            part = fold(without_debris)
        lost += len(DELETED.findall(part)) + sum(map(len, re.findall("[À-ÿ]{4,}", part)))
    return lost / max(len(text), 1)
