import codecs
import json
import random

import numpy as np
import pytest

from corpus_assets.errors import UserError
from corpus_assets.formats import json_escapes
from corpus_assets_tests.formats.helpers import column, inspect, jsonl, metadata, read_all, write

ALPHABET = 'aβ ї€😀"\\/\n\t{}[],:u\u2028\x00\x7f'


def random_string(rng):
    return "".join(rng.choices(ALPHABET, k=rng.randrange(20)))


def random_value(rng, depth=0):
    kind = rng.randrange(6 if depth < 2 else 4)
    if kind == 4:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 5:
        return {random_string(rng): random_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    scalar = rng.choice([None, True, rng.random()])
    return [random_string(rng), rng.getrandbits(90), scalar, "2020-01-01"][kind]


WRITERS = {
    "lines": lambda records: jsonl(records, ensure_ascii=False),
    "escaped lines": jsonl,
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    "indented objects": lambda records: jsonl(records, indent=1),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("chunk_bytes", [700, 10**6])
def test_equals_the_standard_library(tmp_path, writer, chunk_bytes):
    rng = random.Random(1)
    others = [{f"k{rng.randrange(9)}é": random_value(rng) for _ in range(3)} for _ in range(80)]
    records = [{"text": random_string(rng), **fields} for fields in others]
    found = read_all(write(tmp_path, "a.json", WRITERS[writer](records)), chunk_bytes=chunk_bytes)
    assert column(found, "text") == column(records, "text")
    assert column(found, "id") == [f"a.json:{row}" for row in range(1, 81)]
    compact = [json.dumps(fields, ensure_ascii=False, separators=(",", ":")) for fields in others]
    assert column(found, "metadata") == compact


def test_undoing_escapes_keeps_the_meaning_and_the_faults():
    def parsed(data):
        try:
            return json.loads(data.decode())
        except ValueError:
            return None

    rng = random.Random(2)
    parts = [r"\u03b1", r"\u20AC", r"\u0022", r"\ud83d", r"\ude00", "\\", r"\u07ff", "u", "0", "é"]
    for _ in range(3000):
        data = ('"' + "".join(rng.choices(parts, k=rng.randrange(7))) + '"').encode()
        assert parsed(json_escapes.unescape(np.frombuffer(data, np.uint8)).tobytes()) == parsed(
            data
        )


def test_mostly_escaped_text(tmp_path):
    records = [{"text": "Καλημέρα ἀρχή 😀 \\u03b1\n" * 200}] * 3
    found = read_all(write(tmp_path, "a.jsonl", jsonl(records)))
    assert column(found, "text") == column(records, "text")


def test_late_types_and_late_keys_are_kept(tmp_path):
    records = [{"text": "a", "url": None}] * 5000
    records += [{"text": "b", "url": "https://example.org"}, {"text": "c", "url": 1, "new": 2}]
    found = metadata(read_all(write(tmp_path, "a.jsonl", jsonl(records))))
    assert found[4999:] == [{"url": None}, {"url": "https://example.org"}, {"url": 1, "new": 2}]


def test_numbers_keep_their_digits(tmp_path):
    line = '{"id": 123456789012345678901234567890, "text": "a", "n": [1.10, 1e400], "e": "\\/"}'
    (found,) = read_all(write(tmp_path, "a.jsonl", line))
    assert found["id"] == "123456789012345678901234567890"
    assert found["metadata"] == '{"n":[1.10,1e400],"e":"/"}'


def test_nesting_of_any_depth_is_kept_or_bad(tmp_path):
    nests = ["[ " * depth + '"a b"' + "]" * depth for depth in range(800, 1100)]
    path = write(tmp_path, "a.jsonl", "".join(f'{{"text": "a", "m": {n}}}\n' for n in nests))
    found = read_all(path, on_bad_record="set-aside")
    assert not found[0]["bad"]
    for record, nest in zip(found, nests, strict=True):
        assert record["bad"] or record["metadata"] == '{"m":' + nest.replace("[ ", "[") + "}"


BAD_LINES = {
    b'{"text": "half': "not valid JSON",
    b'{"text": "\xff"}': "`encoding`",
    b'{"text": "a", "\xff": 1}': "`encoding`",
    b"[]": "not a JSON object",
    b'{"text": "\\ud800"}': "not valid JSON",
    b'{"text": "\\udc00 alone"}': "not valid JSON",
    b'{"text": "a", "deep": {"b": "\\ud800 and more"}}': "not valid JSON",
    b'{"text": "a"} {"text": "b"}': "not valid JSON",
    b'{"text": ["a"]}': "not a string",
    b'{"text": "a", "deep": ' + b"[" * 100_000: "not valid JSON",
}


@pytest.mark.parametrize(("line", "why"), BAD_LINES.items(), ids=range(len(BAD_LINES)))
@pytest.mark.parametrize("chunk_bytes", [20, 10**6])
def test_a_bad_line_stops_with_its_place(tmp_path, line, why, chunk_bytes):
    path = write(tmp_path, "a.jsonl", b'{"text": "one"}\n\n' + line + b'\n{"text": "two"}\n')
    with pytest.raises(UserError, match=rf"a\.jsonl, line 3: .*{why}.*\n.*set-aside"):
        read_all(path, chunk_bytes=chunk_bytes)


def test_bad_lines_are_counted_when_set_aside(tmp_path):
    path = write(tmp_path, "a.jsonl", b"\n".join([b'{"text":"1"}', *BAD_LINES, b'{"text":"2"}']))
    inspect(path, on_bad_record="set-aside")
    found = read_all(path, on_bad_record="set-aside")
    assert column(found, "text") == ["1", *[None] * len(BAD_LINES), "2"]
    assert column(found, "bad") == [False, *[True] * len(BAD_LINES), False]
    assert found[1]["id"] == "a.jsonl:2"


@pytest.mark.parametrize("chunk_bytes", [30, 100_000, 10**6])
def test_bom_crlf_and_blank_lines_change_nothing(tmp_path, chunk_bytes):
    records = [{"text": f"α\u2028{n}" * (5000 if chunk_bytes > 30 else 1)} for n in range(9)]
    clean = read_all(write(tmp_path, "a.jsonl", jsonl(records)))
    messy = jsonl(records, ensure_ascii=False).replace(b"\n", b"\r\n\r\n \n\n")
    path = write(tmp_path, "a.jsonl", codecs.BOM_UTF8 + messy)
    assert read_all(path, chunk_bytes=chunk_bytes) == clean
    assert column(clean, "text") == column(records, "text")


def test_what_python_writes_for_nan_is_null(tmp_path):
    records = [{"text": float("nan")}, {"text": "a", "score": float("nan"), "p": 0.5}]
    found = read_all(write(tmp_path, "a.jsonl", jsonl(records)))
    assert column(found, "text") == [None, "a"]
    assert metadata(found) == [None, {"score": None, "p": 0.5}]


def test_an_array_cut_short_is_always_an_error(tmp_path):
    path = write(tmp_path, "a.json", '[{"text": "a"}, {"text": "b"}')
    with pytest.raises(UserError, match=r"a\.json is cut short"):
        read_all(path, on_bad_record="set-aside")


def test_a_list_inside_an_object(tmp_path):
    path = write(tmp_path, "a.json", json.dumps({"v": 1, "data": [{"text": "a"}, {"text": "b"}]}))
    assert column(read_all(path, records="data"), "text") == ["a", "b"]
    with pytest.raises(UserError, match=r"v, data.*`records`"):
        inspect(path)
    with pytest.raises(UserError, match="list at 'v'"):
        inspect(path, records="v")


@pytest.mark.parametrize("encoding", ["cp1253", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", '{"text": "Ναι"}\n'), ("a.csv", "text\nΝαι\n"), ("a.txt", "Ναι")],
)
def test_other_encodings_need_the_setting(tmp_path, encoding, name, content):
    path = write(tmp_path, name, content.encode(encoding))
    assert column(read_all(path, encoding=encoding), "text") == ["Ναι"]
    for on_bad_record in "stop", "set-aside":
        with pytest.raises(UserError, match=f"{name}.*`encoding`"):
            inspect(path, on_bad_record=on_bad_record)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Добрий день", "Good day"])
def test_utf16_with_no_mark_does_not_pass_for_utf8(tmp_path, encoding, text):
    path = write(tmp_path, "a.txt", text.encode(encoding))
    assert column(read_all(path, encoding=encoding), "text") == [text]
    with pytest.raises(UserError, match=r"a\.txt.*`encoding`"):
        read_all(path)
