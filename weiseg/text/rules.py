"""The rules that constrain the lattice, by name and as the bits that kernels test."""

from collections.abc import Mapping

from weiseg.errors import InvalidInputError

RULES = ("url", "email", "mention", "emoticon", "emoji", "topic", "number", "latin", "punctuation", "markup")
URL, EMAIL, MENTION, EMOTICON, EMOJI, TOPIC, NUMBER, LATIN, PUNCTUATION, MARKUP = (
    1 << position for position in range(len(RULES))
)
# The bits above the rules' say what the language does.
SYLLABLES = 1 << len(RULES)
"""It writes a space between the syllables of a word."""
CHINESE = 2 * SYLLABLES
"""Its standard keeps 5G, 3-1, -5 and (T_T) whole."""

ALL_ON = dict.fromkeys(RULES, True)


def rule_bits(rules: Mapping[str, bool], language: str) -> int:
    for name in rules:
        if name not in RULES:
            raise InvalidInputError(f"unknown rule {name[:40]!r}; the rules are {', '.join(RULES)}")
    bits = sum(1 << position for position, name in enumerate(RULES) if rules[name])
    return bits | {"vi": SYLLABLES, "zh": CHINESE}.get(language, 0)
