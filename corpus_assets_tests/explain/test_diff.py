import difflib
import random

import numpy as np
import pytest

from corpus_assets.explain.alignment import ANCHOR_WORDS, changes
from corpus_assets.explain.diff import word_diff
from corpus_assets_tests.support import words


def edited(rng, old, vocabulary):
    new = list(old)
    for _ in range(rng.randrange(6)):
        at, length = rng.randrange(len(new) + 1), rng.randrange(12)
        moved, new[at : at + length] = new[at : at + length], []
        at = rng.choice([at, rng.randrange(len(new) + 1)])
        new[at:at] = rng.choice([moved, [rng.randrange(vocabulary) for _ in range(5)], []])
    return new


def found_changes(old, new):
    return changes(np.array(old, np.uint64), np.array(new, np.uint64))


@pytest.mark.parametrize("vocabulary", [1, 2, 5, 50, 10**9])
def test_the_changes_turn_one_text_into_the_other(vocabulary):
    rng = random.Random(vocabulary)
    for _ in range(200):
        old = [rng.randrange(vocabulary) for _ in range(rng.randrange(150))]
        new, rebuilt, at = edited(rng, old, vocabulary), [], 0
        for change in found_changes(old, new):
            assert at <= change.old_start <= change.old_end and change.size
            rebuilt += old[at : change.old_start]
            assert len(rebuilt) == change.new_start
            rebuilt, at = rebuilt + new[change.new_start : change.new_end], change.old_end
        assert rebuilt + old[at:] == new


def test_it_finds_about_as_much_in_common_as_difflib():
    rng = random.Random(1)
    for _ in range(200):
        old = [rng.randrange(300) for _ in range(400)]
        new = edited(rng, old, 300)
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        common = sum(block.size for block in blocks if block.size >= ANCHOR_WORDS)
        changed = sum(change.size for change in found_changes(old, new))
        assert changed <= len(old) + len(new) - 2 * common + 2 * ANCHOR_WORDS


def test_a_text_that_repeats_itself_is_aligned_with_one_that_does_not():
    once = list(range(10, 1000))
    found = found_changes([1, *once, *once, 2], [3, *once, 4])
    assert sum(change.size for change in found) == len(once) + 4


def test_long_texts_with_many_edits_give_just_those_edits():
    old = np.random.default_rng(0).zipf(1.3, 300_000).astype(np.uint64)
    new = old.copy()
    new[50::100] = 0
    assert sum(change.size for change in changes(old, new)) == 2 * 3000


def test_equal_stretches_and_the_middle_of_a_long_change_are_elided():
    kept = words(0, 999)
    own = f"{words(0, 99)} new {words(101, 499)} {words(600, 999)}"
    diff = word_diff(kept, own, 5)
    assert diff.passages[0] == [
        ("elided", "…"),
        ("same", words(94, 99)),
        ("only_kept", "w100"),
        ("only_own", "new"),
        ("same", words(101, 106)),
        ("elided", "…"),
    ]
    assert diff.passages[1][2:5] == [
        ("only_kept", words(500, 513)),
        ("elided", "(72 more words)"),
        ("only_kept", words(586, 599)),
    ]
    assert (diff.changes, diff.only_kept, diff.only_own) == (2, 101, 1)
    assert word_diff(kept, own, 1).passages == diff.passages[1:]


def test_case_and_punctuation_count_only_in_a_literal_diff():
    kept, own = "Ο δρόμος , ένα δύο τρία", "ο ΔΡΌΜΟΣ! ένα  δύο τρία"
    assert word_diff(kept, own, 5).changes == 0
    assert word_diff(kept, own, 5, literal=True).passages == [
        [("only_kept", "Ο δρόμος ,"), ("only_own", "ο ΔΡΌΜΟΣ!"), ("same", "ένα δύο τρία")]
    ]


def test_an_iban_that_an_elision_would_cut_is_masked():
    for lead in range(8, 16):
        own = f"{words(0, lead)} GR16 0110 1250 0000 0001 2300 695 {words(100, 200)}"
        assert "0110" not in str(word_diff("", own, 5)) and "GR16" not in str(word_diff("", own, 5))


def test_a_text_without_spaces_is_shown_short():
    assert len(str(word_diff("α" * 100_000, "β " + "| " * 100_000, 5))) < 600
