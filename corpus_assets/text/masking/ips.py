"""Match an IPv4 address at its first dot, and an IPv6 address at its first colon."""

from functools import cache

from corpus_assets.text.buffers import Bytes, Hashes, kernel
from corpus_assets.text.masking.characters import (
    COLON,
    DOT,
    NO_BREAK_SPACE,
    NO_MATCH,
    SPACE,
    Folded,
    character_before,
    is_alphanumeric,
    is_digit,
    is_listed,
    is_word_character,
    word_keys,
)

# Words for article, paragraph, section, chapter, code and version: stems and their endings.
# A dot counts only where it is listed, since after a whole word it ends the sentence.
_DECLENSIONS = {
    "άρθρ κεφάλαι υποκεφάλαι εδάφι": "ο ον ου α ων",
    "παράγραφ υποπαράγραφ": "ος ο ον ου οι ων ους",
    "κωδικ": "ός ό όν ού οί ών ούς ας α ες",
    "τμήμ": "α ατος ατα άτων",
    "ενότητ υποενότητ": "α ας ες ων",
    "έκδοσ": "η ης εως εις εων",
    "стат": "тя ті тю тею ей тям тями тях",
    "пункт підпункт параграф розділ підрозділ код": "- у а і ом и ів ам ами ах",
    "абзац": "- у і ом и ів ам ами ах",
    "глав": "- а и і у ою ам ами ах",
    "версі": "я ї ю єю ям ями ях",
    "article paragraph subparagraph section subsection chapter code version": "- s",
    "άρθ άρθρ παρ παραγρ υποπαρ κεφ κωδ έκδ": "- .",
    "εδ ст п пп розд гл вер art para par sect chap ch ver v": ".",
}
_MAX_WORD_BYTES = 32
_MAX_SPACES = 3
_ZERO, _TAB, _V = b"0\tv"
_SECTION_SIGN = ord("§")


def reference_word_forms() -> list[str]:
    """Every word after which a dotted number is a reference."""
    return [
        stem + ending.strip("-")
        for stems, endings in _DECLENSIONS.items()
        for stem in stems.split()
        for ending in endings.split()
    ]


@cache
def reference_words() -> Hashes:
    return word_keys(reference_word_forms())


@kernel
def _number_at(text: Bytes, start: int, most_digits: int) -> tuple[int, int]:
    """The value of up to so many digits, and where they end."""
    value, at = 0, start
    while at < start + most_digits and is_digit(text[at]):
        value = 10 * value + text[at] - _ZERO
        at += 1
    return value, at


@kernel
def quad_end(text: Bytes, at: int) -> int:
    """The end of four dotted numbers of 0-255, the last as long as it can be; or 0."""
    for group in range(4):
        value, end = _number_at(text, at, 3)
        if value > 255:
            end -= 1
        if end == at or (group < 3 and text[end] != DOT):
            return 0
        at = end + 1
    return at - 1


@kernel
def _is_in_longer_number(text: Bytes, start: int, end: int) -> bool:
    """Whether digits or dotted numbers adjoin, other than one port of 256-65535."""
    if is_digit(text[start - 1]) or (text[start - 1] == DOT and is_digit(text[start - 2])):
        return True
    if text[end] == DOT:
        port, port_end = _number_at(text, end + 1, 5)
        if 256 <= port <= 65535:
            end = port_end
    return is_digit(text[end]) or (text[end] == DOT and is_digit(text[end + 1]))


@kernel
def _is_amount_or_code(text: Bytes, start: int) -> bool:
    """An amount is like 1.250.000.000; a code has a group like 07."""
    in_thousands = text[start] != _ZERO
    has_round_group = False
    for group in range(4):
        value, end = _number_at(text, start, 3)
        if end - start == 2 and value < 10:
            return True
        if group:
            in_thousands &= end - start == 3
            has_round_group |= value == 0
        start = end + 1
    return in_thousands and has_round_group


@kernel
def _follows_reference_word(text: Bytes, start: int, folded: Folded, words: Hashes) -> bool:
    """Whether `§` or a listed word comes right before, on the same line, or a glued `v`."""
    end = start
    code, width = character_before(text, end)
    for _ in range(_MAX_SPACES):
        if code in (SPACE, NO_BREAK_SPACE, _TAB):
            end -= width
            code, width = character_before(text, end)
    if code == _SECTION_SIGN:
        return True
    word = end - 1 if code == DOT else end
    while end - word <= _MAX_WORD_BYTES:
        code, width = character_before(text, word)
        if not is_word_character(code, folded):
            break
        word -= width
    if word == start - 1 and text[word] | 0x20 == _V:
        return True
    return word < end and is_listed(text, word, end, folded, words)


@kernel
def match_ipv4(
    text: Bytes, anchor: int, exemptions: bool, folded: Folded, words: Hashes
) -> tuple[int, int]:
    """The start and end of the address whose first dot is at `anchor`."""
    start = anchor
    while start > anchor - 3 and is_digit(text[start - 1]):
        start -= 1
    if _number_at(text, start, 3)[0] > 255:
        start += 1
    end = quad_end(text, start)
    if not end:
        return NO_MATCH
    if exemptions and (
        _is_in_longer_number(text, start, end)
        or _is_amount_or_code(text, start)
        or _follows_reference_word(text, start, folded, words)
    ):
        return NO_MATCH
    return start, end


@kernel
def _is_hex(byte: int) -> bool:
    return is_digit(byte) or 0x61 <= byte | 0x20 <= 0x66


@kernel
def _ipv6_end(text: Bytes, at: int) -> tuple[int, bool]:
    """The end of the longest address that starts here, or 0; and whether it ends in IPv4."""
    longest = groups = 0
    has_digit = False
    has_gap = text[at] == COLON
    if has_gap:
        at += 2
    while groups + has_gap < 8:
        if groups <= 5 if has_gap else groups == 6:
            end = quad_end(text, at)
            if end and not is_alphanumeric(text[end]):
                return end, True
        group = at
        while at < group + 4 and _is_hex(text[at]):
            has_digit |= is_digit(text[at])
            at += 1
        if at == group or is_alphanumeric(text[at]):
            break
        groups += 1
        if text[at] == COLON and text[at + 1] == COLON and not has_gap and groups < 8:
            has_gap = True
            at += 2
            if groups >= 3 and has_digit and not is_alphanumeric(text[at]):
                longest = at
            continue
        if groups >= 3 and has_digit and (has_gap or groups == 8):
            longest = at
        if text[at] != COLON:
            break
        at += 1
    return longest, False


@kernel
def match_ipv6(text: Bytes, anchor: int) -> tuple[int, int]:
    """The start and end of the address whose first colon is at `anchor`."""
    start = anchor
    while start > anchor - 4 and _is_hex(text[start - 1]):
        start -= 1
    if is_alphanumeric(text[start - 1]) or (start == anchor and text[anchor + 1] != COLON):
        return NO_MATCH
    end, ends_in_ipv4 = _ipv6_end(text, start)
    if not end:
        return NO_MATCH
    # A real address opens with four digits, so a label or a port beside it does not hide it,
    # while eight groups out of a key's fingerprint are no address.
    if ends_in_ipv4 or anchor - start == 4:
        return start, end
    for colon, beyond in ((start - 1, start - 2), (end, end + 1)):
        if text[colon] == COLON and (text[beyond] == COLON or _is_hex(text[beyond])):
            return NO_MATCH
    return start, end
