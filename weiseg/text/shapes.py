"""A unit's shape: all that a model knows about a unit that it has never seen."""

HAN, HIRAGANA, KATAKANA, OTHER_LETTER = range(4)
LATIN_LOWER, LATIN_CAPITALISED, LATIN_UPPER, NUMBER = range(4, 8)
PUNCTUATION, SYMBOL, TOPIC_OPEN, TOPIC_CLOSE = range(8, 12)
# From here on a unit is always a whole token.
URL, EMAIL, MENTION, EMOTICON, EMOJI, MARKUP = range(12, 18)
COUNT = 18

MODELLED = 17
"""Bundles have rows for this many shapes. A model reads markup as it does an emoji."""
