"""The rules that constrain the lattice, by name and as the bits that kernels test."""

from collections.abc import Mapping

from weiseg.errors import InvalidInputError

RULES = ("url", "email", "mention", "emoticon", "emoji", "topic", "number", "latin", "punctuation")
URL, EMAIL, MENTION, EMOTICON, EMOJI, TOPIC, NUMBER, LATIN, PUNCTUATION = (1 << i for i in range(len(RULES)))
SYLLABLES = 1 << len(RULES)
"""Not a rule: the language writes a space between the syllables of a word."""

ALL_ON = dict.fromkeys(RULES, True)


def rule_bits(rules: Mapping[str, bool], language: str) -> int:
    for name in rules:
        if name not in RULES:
            raise InvalidInputError(f"unknown rule {name[:40]!r}; the rules are {', '.join(RULES)}")
    bits = sum(1 << position for position, name in enumerate(RULES) if rules[name])
    return bits | (SYLLABLES if language == "vi" else 0)
