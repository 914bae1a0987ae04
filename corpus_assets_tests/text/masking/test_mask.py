import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_assets.text.masking import count_addresses, mask, mask_text, may_hold_address
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.text.masking.slow_masking import slow_mask

IBAN = "GR1601101250000000012300695"
PIECES = {
    "emails": "a|b7|9|_|.|.|@|@| @ |\xa0@ |-|/|+| |gr|.gr|.com|.укр|.ελ|.\u0441om|νίκος|ü|😀|x.gr|"
    "[1.2.3.4]|@ |a@b7. |. gr|Gr",
    "ipv4": "1|0|07|25|256|.443|.65536|.|.|1.2.|3.4|1.2.3.4|9.9.9.|9.250|.000.100| | |\n|\xa0|α|"
    "v|άρθρο |Παρ.|§|code",
    "ipv6": ":|:|:|::|1|ab|db8|2001|ffff|12345|1:2:3:|a:b:|x| |.|1.2.3.4|α",
    "ibans": f"{IBAN}|GR16|g-r\u202f16|0110 1250|0000\r\n0001|2300\xa0695|{IBAN[4:]}| |-|IBAN|x|α|"
    "NO9386011117947",
    "chains": f"{IBAN}|.8.8.8.8|1.2.3.4|a @ b.gr|a@b.gr|2001:db8::1|.|:|1| |α|{'α' * 130}",
}


def strings(texts):
    return pa.array(texts, pa.large_string())


def assert_equals_slow_masking(texts, exemptions):
    expected = [slow_mask(text, exemptions) for text in texts]
    masked, *counts = mask(strings(texts), exemptions)
    for text, ours, slow in zip(texts, masked.to_pylist(), expected, strict=True):
        assert ours == slow, text
    assert counts == ["".join(expected).count(f"<{kind}-pii>") for kind in ("email", "ip", "iban")]
    assert count_addresses(strings(texts), exemptions) == sum(counts) > 50
    assert count_addresses(masked, exemptions) == 0
    changed = [text for text, slow in zip(texts, expected, strict=True) if text != slow]
    assert may_hold_address(strings(changed)).all()


@pytest.mark.parametrize("exemptions", [True, False])
@pytest.mark.parametrize("kind", PIECES)
def test_equals_slow_masking_on_random_texts(kind, exemptions, seed=0, count=2000):
    generator = random.Random(seed)
    pieces = PIECES[kind].split("|")
    texts = ["".join(generator.choices(pieces, k=generator.randrange(20))) for _ in range(count)]
    assert_equals_slow_masking(texts, exemptions)


@needs_shared
@pytest.mark.parametrize("exemptions", [True, False])
def test_equals_slow_masking_on_real_text(exemptions):
    texts = pq.read_table(SHARED / "corpora/gazette/part-0.parquet")["text"].to_pylist()
    assert_equals_slow_masking([text[-3000:] for text in texts], exemptions)


def test_nulls_and_slices_keep_their_rows():
    texts = strings(["a@b.gr", None, "", "8.8.8.8", None, f"α {IBAN}", "ω", "c@d.gr"])[1:-1]
    masked, *counts = mask(texts)
    masked.validate(full=True)
    assert masked.to_pylist() == [None, "", "<ip-pii>", None, "α <iban-pii>", "ω"]
    assert counts == [0, 1, 1]
    assert may_hold_address(texts).tolist() == [False, False, True, False, True, False]


@pytest.mark.parametrize("texts", [[], [None], ["", "Καλημέρα", None, "άρθρο 1.2.3.4"]])
def test_unchanged_texts_are_not_copied(texts):
    texts = strings(texts)
    masked = mask(texts)
    assert masked == (texts, 0, 0, 0)
    assert masked.texts.buffers()[1].address == texts.buffers()[1].address


def test_no_address_spans_two_documents():
    texts = strings(["a@b", ".gr 1.2.", "3.4 " + IBAN[:9], IBAN[9:], "άρθρο ", "1.2.3.4", "5"])
    assert mask(texts).texts.to_pylist() == [*texts.to_pylist()[:5], "<ip-pii>", "5"]


@pytest.mark.parametrize("address", ["a@b.gr", "255.255.255.255", "2001:db8::1", IBAN])
def test_an_address_is_found_at_any_position(address):
    padding = [" " * size for size in (*range(300), *range(4050, 4150))]
    masked = mask(strings([spaces + address for spaces in padding])).texts
    assert masked.to_pylist() == [spaces + slow_mask(address) for spaces in padding]


@pytest.mark.parametrize(
    ("unit", "masked_unit"),
    [
        *((unit, unit) for unit in ("a.", "1.", "a:", "a@", "GR16 ", "<a ", "@", ":", "α@α.")),
        (IBAN, "<iban-pii>"),
        (IBAN + ".8.8.8.8", "<iban-pii>.<ip-pii>"),
    ],
)
def test_a_megabyte_of_near_misses_or_of_one_chain(unit, masked_unit):
    times = 1_000_000 // len(unit)
    is_right = mask_text(unit * times) == masked_unit * times
    assert is_right  # Diffing a megabyte would hang the report.
