import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_assets import formats
from corpus_assets.errors import UserError
from corpus_assets.recipe.reading import Reading
from corpus_assets.text.masking import mask_text
from corpus_assets_tests.formats.helpers import (
    chunks_of,
    column,
    inspect,
    jsonl,
    metadata,
    read_all,
    write,
)

MAIL = "maria@example.org"


@pytest.fixture(params=["jsonl", "parquet"])
def read(request, tmp_path):
    def read(records, **settings):
        path = tmp_path / f"a.{request.param}"
        if request.param == "jsonl":
            path.write_bytes(jsonl(records))
        else:
            pq.write_table(pa.Table.from_pylist(records), path)
        inspect(path, **{key: value for key, value in settings.items() if key != "asking"})
        return read_all(path, **settings)

    return read


def test_the_schema(tmp_path):
    (chunk,) = chunks_of(write(tmp_path, "a.txt", "a"))
    table = formats.read(chunk, Reading(), columns={"n": "int64"}, raw=["r"]).table
    strings = dict.fromkeys(
        ["id", "text", "title", "author", "metadata", "file"], pa.large_string()
    )
    others = {"bad": pa.bool_(), "column:n": pa.int64(), "raw:r": pa.large_string()}
    assert table.schema == pa.schema(strings | others)


def test_names_match_in_any_case_and_the_exact_one_wins(read):
    (found,) = read([{"ID": 7, "Text": "other", "text": "a", "TITLE": "t", "Author": " "}])
    assert (found["id"], found["text"], found["title"], found["author"]) == ("7", "a", "t", None)
    assert found["metadata"] == '{"Text":"other"}'


@pytest.mark.parametrize("wrap", [dict, json.dumps])
def test_dotted_paths(read, wrap):
    inner = {"Body": "κείμενο", "subject": "θέμα", "by": [{"name": "n", "phone": "p"}]}
    settings = {"text": "m.body", "title": "m.subject", "author": "m.by.0.name"}
    (found,) = read([{"m": wrap(inner)}], drop="m.by.phone", **settings)
    assert (found["text"], found["title"], found["author"]) == ("κείμενο", "θέμα", "n")
    rest = json.loads(found["metadata"])["m"]
    assert (rest if wrap is dict else json.loads(rest)) == {
        "subject": "θέμα",
        "by": [{"name": "n"}],
    }


def test_json_in_a_string_may_hold_nan(read):
    inner = json.dumps({"t": "title", "p": float("nan"), "a": "a\nGR1601101250000000012300695"})
    (found,) = read([{"text": "a", "m": inner}], title="m.t")
    assert found["title"] == "title"
    assert json.loads(metadata([found])[0]["m"])["a"] == "a\n<iban-pii>"


def test_ids_from_several_fields(read):
    records = [{"text": "t", "a": a, "b": b} for a, b in [("x", 1), (" ", 2), (None, None)]]
    first = read(records, id=["a", "b"])
    assert column(first, "id") == ["x", "2", first[2]["file"] + ":3"]
    assert metadata(first)[0] == {"a": "x", "b": 1}
    assert column(read(records, id={"join": ["a", "b"]}), "id") == ["x|1", "|2", first[2]["id"]]


def test_where(read):
    records = [{"text": str(n), "n": n, "ok": n < 3, "m": {"lang": "el"}} for n in range(5)]
    found = read(records, where={"n": [1, 2, 4], "ok": True, "m.lang": "el"})
    assert column(found, "text") == ["1", "2"]
    assert found[0]["id"].endswith(":2")
    assert read(records, where={"m.lang": "uk"}) == []


def test_unselected_rows_are_counted_and_bad_ones_are_not_among_them(tmp_path):
    path = write(tmp_path, "a.csv", "text,keep\na,TRUE\nb,FALSE\nc\n")
    reading = Reading(where={"keep": True}, on_bad_record="set-aside")
    records = formats.read(chunks_of(path)[0], reading)
    assert (records.table["bad"].to_pylist(), records.unselected) == ([False, True], 1)


def test_typed_columns(read):
    record = {"id": MAIL, "text": "a", "n": "3.0", "p": 0.5, "ok": True, "to": MAIL, "rest": 1}
    kinds = {"n": "int64", "p": "float64", "ok": "bool", "to": "string", "id": "string"}
    (found,) = read([record], asking={"columns": kinds | {"absent": "int64"}})
    assert [found[f"column:{name}"] for name in kinds] == [3, 0.5, True, "<email-pii>", MAIL]
    assert (found["id"], found["column:absent"], found["metadata"]) == (MAIL, None, '{"rest":1}')
    with pytest.raises(UserError, match=r"(line|row) 1: its 'p' .* int64"):
        read([record], asking={"columns": {"p": "int64"}})


def test_raw_omitted_and_dropped_fields(read):
    record = {"text": "a", "XML": "<p/>", "registers": {"MT": 0.5}, "lang": "el"}
    asking = {"raw": ["registers", "absent"], "omit": ["xml"]}
    (found,) = read([record], drop="lang", where={"lang": "el"}, asking=asking)
    assert (json.loads(found["raw:registers"]), found["raw:absent"]) == ({"MT": 0.5}, None)
    assert found["metadata"] == '{"registers":{"MT":0.5}}'


def test_earlier_metadata_is_merged(read):
    earlier = [json.dumps({"é": 1, "n": 2, "url": MAIL, "x": 0}), None, "not JSON"]
    records = [{"text": "a", "n": 1, "source_metadata_json": value} for value in earlier]
    assert metadata(read(records, verbatim="url", drop="x")) == [
        {"n": 1, "é": 1, "source_metadata_json.n": 2, "url": MAIL},
        {"n": 1},
        {"n": 1, "source_metadata_json": "not JSON"},
    ]


def test_only_ids_texts_and_verbatim_fields_stay_unmasked(read):
    record = dict.fromkeys(["id", "text", "title", "author", "url", "other"], MAIL)
    record |= {"m": {"link": MAIL, "to": MAIL}, "s": json.dumps({"link": MAIL, "to": MAIL})}
    (found,) = read([record], verbatim=["URL", "m.link", "s.link", "author"])
    assert [found[key] for key in ("id", "text", "author")] == [MAIL] * 3
    assert found["title"] == "<email-pii>"
    fields, half = json.loads(found["metadata"]), {"link": MAIL, "to": "<email-pii>"}
    assert json.loads(fields.pop("s")) == half
    assert fields == {"url": MAIL, "other": "<email-pii>", "m": half}


def test_escapes_hide_nothing_and_keys_stay_apart(tmp_path):
    inner = json.dumps('{"to": "a\\u0040example.org", "n": 1.10}')
    fields = f'"a": "b\\u0040example.org", "s": {inner}, "c@example.org": 1, "d@example.org": 2'
    found = read_all(write(tmp_path, "a.jsonl", f'{{"text": "t", {fields}}}'))
    inside = '{"to": "<email-pii>", "n": 1.10}'
    assert metadata(found) == [
        {"a": "<email-pii>", "s": inside, "<email-pii>": 1, "<email-pii>#2": 2}
    ]


@pytest.mark.parametrize("ip_exemptions", [True, False])
def test_masking_equals_masking_each_string(tmp_path, ip_exemptions):
    rng = random.Random(3)
    iban = "GR16 0110 1250 0000 0001 2300 695"
    words = [MAIL, "10.1.2.3", "άρθρο ", "2001:db8::1", iban, iban.replace(" ", "\n"), "@a.gr"]
    words += ["\n", "\t", " ", '"', "\\", "/", "n", "λέξη", "1", ".", "\x01", ":"]
    strings = ["-" + "".join(rng.choices(words, k=rng.randrange(4))) for _ in range(3000)]
    strings = [rng.choice([s, s[1:].lstrip('" \n\t')]) for s in strings]
    depths = [rng.randrange(3) for _ in strings]

    def buried(string, depth):
        return json.dumps({"k": [buried(string, depth - 1)]}) if depth else string

    def dug_up(value, depth):
        return dug_up(json.loads(value)["k"][0], depth - 1) if depth else value

    records = [{"text": "a", "v": value} for value in map(buried, strings, depths)]
    path = write(tmp_path, "a.jsonl", jsonl(records))
    found = column(metadata(read_all(path, asking={"ip_exemptions": ip_exemptions})), "v")
    assert list(map(dug_up, found, depths)) == [mask_text(s, ip_exemptions) for s in strings]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no field 'text'. Set `text` to one of its fields: body, m."),
        ({"text": "body", "id": ["body", "key"]}, "no field 'key'. Set `id`"),
        ({"text": "body", "title": "m.titel"}, r"Set `title` .*: body, m, m\.title"),
        ({"text": "body", "where": {"lang": "el"}}, "Set `where`"),
    ],
)
def test_a_missing_field_lists_what_is_there(read, settings, message):
    with pytest.raises(UserError, match=message):
        read([{"body": "a", "m": {"title": "t"}}] * 2, **settings)


def test_inspection_looks_past_the_start_and_at_each_file(tmp_path):
    records = [{"text": "a" * 1000}] * 600 + [{"text": "a", "name": "late"}]
    path = write(tmp_path, "a.jsonl", jsonl(records))
    inspect(path, title="name")
    with pytest.raises(UserError, match=r"b\.jsonl has no field 'text'"):
        inspect(path, write(tmp_path, "b.jsonl", jsonl([{"content": "a"}] * 2)))
