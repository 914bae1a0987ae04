import csv
import io
import random

import pytest

from corpus_assets.errors import UserError
from corpus_assets_tests.formats.helpers import column, inspect, metadata, read_all, write


@pytest.mark.parametrize("seed", range(12))
def test_reads_what_the_csv_module_writes(tmp_path, seed):
    rng = random.Random(seed)

    def cell():
        return "".join(rng.choices(["α", "b", " ", '"', ",", ";", "\t", "\n", "\r\n"], k=6))

    rows = [[cell() + "x", rng.choice([cell(), ""]), "007"] for _ in range(30)]
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    writer = csv.writer(file, delimiter=",;\t"[seed % 3], quoting=quoting)
    writer.writerows([["Text", "note", "code"], *rows])
    content = file.getvalue().removesuffix(rng.choice(["", "\r\n"]))
    found = read_all(write(tmp_path, "a.csv", content), chunk_bytes=rng.choice([90, 10**6]))
    assert column(found, "text") == [row[0] for row in rows]
    assert metadata(found) == [{"note": row[1], "code": "007"} for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        '\ufefftext,n\r\n"a, b",1\r\nc,2\r\n',
        "text;n\na, b;1\nc;2",
        "sep=|\ntext|n\na, b|1\nc|2\n",
        'Export of May,\n,\ntext,n\n"a, b",1\n,\n\nc,2\n,\n',
        'My texts\n\ntext,n\n"a, b",1\nc,2\n',
        ',text,n,\n,"a, b",1,\n,c,2,\n',
        'n, text\n1, "a, b"\n2, c\n',
        'text,n\r"a, b",1\rc,2\r',
    ],
)
def test_as_spreadsheets_save_them(tmp_path, content):
    found = read_all(write(tmp_path, "a.csv", content))
    assert column(found, "text") == ["a, b", "c"]
    assert column(found, "id") == ["a.csv:1", "a.csv:2"]
    assert metadata(found) == [{"n": "1"}, {"n": "2"}]


def test_one_column_with_bare_commas(tmp_path):
    found = read_all(write(tmp_path, "a.csv", "text\na, b\ntext\n"))
    assert column(found, "text") == ["a, b", "text"]


def test_cells_longer_than_the_header_sample(tmp_path):
    texts = [f"{n}α,\n" * 60_000 for n in range(4)]
    path = write(tmp_path, "a.csv", "text,n\n" + "".join(f'"{text}",1\n' for text in texts))
    assert column(read_all(path, chunk_bytes=100_000), "text") == texts


def test_repeated_and_missing_names_lose_nothing(tmp_path):
    found = read_all(write(tmp_path, "a.csv", "text,n,n,\na,1,2,3\n"))
    assert metadata(found) == [{"n": "1", "n#2": "2", "column 4": "3"}]


@pytest.mark.parametrize(
    ("row", "why"),
    [(b"x,1,2", "3 cells"), (b"x", "1 cell"), (b'"x"y,1', "quoting"), (b"\xff,1", "`encoding`")],
)
@pytest.mark.parametrize("chunk_bytes", [8, 1000])
def test_bad_rows(tmp_path, row, why, chunk_bytes):
    path = write(tmp_path, "a.csv", b'text,n\n"a\nb",1\n' + row + b"\nc,2\n")
    with pytest.raises(UserError, match=rf"a\.csv, line 4: .*{why}"):
        read_all(path, chunk_bytes=chunk_bytes)
    found = read_all(path, chunk_bytes=chunk_bytes, on_bad_record="set-aside")
    assert column(found, "text") == ["a\nb", None, "c"]
    assert column(found, "bad") == [False, True, False]


def test_an_open_quote_never_swallows_the_rest(tmp_path):
    path = write(tmp_path, "a.tsv", 'text\tn\n5" disk\t1\n"open\t2\nlast\t3\n')
    with pytest.raises(UserError, match=r"line 3: a quote is never closed.*quoting = false"):
        read_all(path, on_bad_record="set-aside")
    assert column(read_all(path, quoting=False), "text") == ['5" disk', '"open', "last"]


def test_a_table_without_the_text_column_is_refused(tmp_path):
    path = write(tmp_path, "a.csv", "body;kind\nhello;text\n")
    for action in inspect, read_all:
        with pytest.raises(UserError, match=r"no field 'text'.*body, kind"):
            action(path)


def test_settings_override_the_name(tmp_path):
    path = write(tmp_path, "a.dat", "text:n\na,b:1\n")
    assert column(read_all(path, format="csv", delimiter=":"), "text") == ["a,b"]


def test_quotes_that_may_merge_rows_need_the_setting(tmp_path):
    content, merged = 'n\ttext\n1\tone\n2\t"Open\n\n3\tand shut"\n', "Open\n\n3\tand shut"
    path = write(tmp_path, "a.tsv", content)
    with pytest.raises(UserError, match=r"line 3: quotes join lines.*quoting = true"):
        read_all(path, on_bad_record="set-aside")
    assert column(read_all(path, quoting=True), "text") == ["one", merged]
    surely_quoted = write(tmp_path, "b.tsv", content + '4\t"two\nlines"\n')
    assert column(read_all(surely_quoted, chunk_bytes=8), "text") == ["one", merged, "two\nlines"]
