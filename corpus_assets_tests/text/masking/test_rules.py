import json
import random
from pathlib import Path
from string import ascii_uppercase, digits

import pytest
from stdnum import iban, numdb

from corpus_assets.text.masking import mask_text

CASES = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["text"])
def test_worked_case(case):
    assert mask_text(case["text"]) == case["masked"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("στο νίκος.παππάς@παράδειγμα.ελ.", "στο <email-pii>."),
        ("Іван_1985@ukr.net", "<email-pii>"),
        ("ІВАН@ПРИКЛАД.УКР", "<email-pii>"),
        ("info@παράδειγμα.gr", "<email-pii>"),
        ("νίκος@example.grτώρα", "<email-pii>τώρα"),
        ("müller@example.de, josé.garcia@example.es", "<email-pii>, <email-pii>"),
        ("nik\u03bfs@example.gr", "<email-pii>"),
        ("olena@gmail.\u0441om", "<email-pii>"),
        ("info@example.com.Сайт працює", "<email-pii>.Сайт працює"),
        ("Γράψτε.info@example.gr", "Γράψτε.<email-pii>"),
        ("info\xa0@\xa0example.gr.Οι συνδρομές", "<email-pii>.Οι συνδρομές"),
        ("'info@example.invalid'", "'<email-pii>'"),
        ("mailto:a@b.gr?subject=x", "mailto:<email-pii>?subject=x"),
        ("στο nikos@ example.gr ή", "στο <email-pii> ή"),
        ("στο nikos@example. gr.", "στο <email-pii>."),
        ("a @ b.gr1.2.3.4", "<email-pii><ip-pii>"),
        ("[2001:db8::1]:443", "[<ip-pii>]:443"),
        ("IPv6:2001:db8::1, source:2001:db8::2", "IPv6:<ip-pii>, source:<ip-pii>"),
        ("2001:db8:0:0:0:0:0:1:8080", "<ip-pii>:8080"),
        ("2001:db8:85a3::/48", "<ip-pii>/48"),
        ("192.0.2.1:2001:db8::1", "<ip-pii>:<ip-pii>"),
        ("10.0.0.1-10.0.0.9", "<ip-pii>-<ip-pii>"),
        ("192.168.001.001", "<ip-pii>"),
        ("Διαβάστε το άρθρο. 8.8.8.8", "Διαβάστε το άρθρο. <ip-pii>"),
        ("the code\n10.0.0.1", "the code\n<ip-pii>"),
        ("barcode 10.0.0.1, srv10.0.0.2", "barcode <ip-pii>, srv<ip-pii>"),
        ("IBANGR1601101250000000012300695", "IBAN<iban-pii>"),
        ("ΙΒΑΝ GR 16-0110-1250\u202f0000\r\n0001 2300 695", "ΙΒΑΝ <iban-pii>"),
        ("\ud800 a@b.gr", "\ud800 <email-pii>"),
    ],
    ids=ascii,
)
def test_is_masked(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "5 @ 3.50 ευρώ",
        "όλ@ example.gr",
        "root@server. it restarts",
        "amig@s. com isso",
        "ακολουθήστε @example.gr",
        "φίλ@ς.Το βράδυ",
        "ΑΡΘΡΟ 3.2.1.4, της παραγράφου 1.2.3.4, κωδ.1.2.3.4, §§ 1.2.3.4",
        "стаття 1.2.3.4, п. 1.2.3.4, версії 1.2.3.4",
        "Section 1.2.3.4, v1.2.3.4",
        "1.2.3.4.255 και 1.2.3.4.65536 και 1.2.3.4.500.1",
        "fe80::1, abc::def:fee, 00:1a:2b:3c:4d:5e",
        "43:51:43:a1:b5:fc:8b:b7:0a:3a:a9:b1:0f:66:73:a8",
        "XGR1601101250000000012300695",
        "GR16  0110 1250 0000 0001 2300 695",
    ],
)
def test_stays(text):
    assert mask_text(text) == text


def test_without_exemptions_every_dotted_quad_is_masked():
    text = "άρθρο 3.2.1.4, 1.000.000.000, 27.10.00.27, 999.1.1.1, 1.2.3.4567"
    masked = "άρθρο <ip-pii>, <ip-pii>, <ip-pii>, 9<ip-pii>, <ip-pii>67"
    assert mask_text(text, ip_exemptions=False) == masked


def test_prose_that_passes_the_checksum_stays():
    phrase = f"at {iban.calc_check_digits('AT00inthemorningofus')} in the morning of us"
    assert mask_text(phrase) == phrase
    assert mask_text(phrase.replace(" ", "")) == "<iban-pii>"


def test_every_country_of_the_registry():
    generator = random.Random(0)
    alphabets = {"n": digits, "a": ascii_uppercase, "c": digits + ascii_uppercase}
    countries = numdb.get("iban").prefixes
    assert len(countries) > 80
    for _, country, _, entry, _ in countries:
        fields = entry["bban"].replace("!", " ").translate({ord(k): f"{k}," for k in "nac"})
        account = "".join(
            "".join(generator.choices(alphabets[kind], k=int(length)))
            for length, kind in map(str.split, fields.rstrip(",").split(","))
        )
        number = country + iban.calc_check_digits(f"{country}00{account}") + account
        assert iban.is_valid(number, check_country=False)
        for written in (number, iban.format(number), " ".join(number.lower())):
            assert mask_text(f"({written})") == "(<iban-pii>)"
        assert mask_text(number[:-1]) == number[:-1]
