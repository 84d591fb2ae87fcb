"""Writes weiseg/text/characters.npz from Unicode's properties and OpenCC's character mapping.

Stored models depend on the folding, so a change to it needs a new bundle format version.
"""

import unicodedata

import numpy as np
import opencc
import regex

from weiseg.text import characters as c

# The first pattern that matches decides.
CLASSES = {
    c.SPACE: r"[\s\x1c-\x1f]",
    c.SELECTOR: r"[\p{Variation_Selector}\U000e0020-\U000e007f]",
    c.INVISIBLE: r"[\p{Cf}&&\p{Default_Ignorable_Code_Point}]",
    c.MARK: r"[\p{M}\p{Emoji_Modifier}\uff9e\uff9f]",
    c.REGIONAL: r"\p{Regional_Indicator}",
    c.PICTOGRAPH: r"\p{Extended_Pictographic}",
    c.HAN: r"[\p{Han}\U00020000-\U0003fffd]",
    c.HIRAGANA: r"\p{Hiragana}",
    c.KATAKANA: r"[\p{Katakana}ーｰ]",
    c.LATIN: r"[\p{Latin}&&\p{L}]",
    c.LETTER: r"\p{L}",
    c.DIGIT: r"\p{Nd}",
    c.DELIMITER: r'[\p{Ps}\p{Pe}。｡，、､；：！？,;:!?“”‘’"＂«»]',
    c.PUNCTUATION: r"\p{P}",
}
# Vietnamese has five tones and three vowel marks; these weights keep their sums distinct.
ACCENTS = dict(
    zip("\u0300\u0301\u0303\u0309\u0323\u0302\u0306\u031b", (1, 2, 3, 4, 5, 6, 12, 18), strict=True)
)
OTHER_ACCENT = 24
# Pairs that OpenCC leaves alone, but that differ only by region.
REGIONAL_FORMS = dict(zip("著妳牠祂「」『』•‧・", "着你它他“”‘’···", strict=True))


def entry(character: str, kind: int) -> int:
    plain, flags, marks = character, 0, ""
    if unicodedata.decomposition(character).startswith(("<wide>", "<narrow>")):
        plain, flags = unicodedata.normalize("NFKC", character)[0], c.WIDE
    if kind == c.HAN:
        plain = unicodedata.normalize("NFKC", character)[0]
    elif kind == c.DIGIT:
        plain = str(unicodedata.digit(character, 0))
    elif kind == c.MARK:
        marks = unicodedata.normalize("NFD", character)
    elif kind in (c.LATIN, c.LETTER):
        flags |= c.UPPER if plain.isupper() else 0
        plain = unicodedata.normalize("NFD", plain.lower()) if kind == c.LATIN else plain.lower()
        plain, marks = plain[0], plain[1:]
    accents = min(31, sum(ACCENTS.get(mark, OTHER_ACCENT) for mark in marks))
    return ord(plain) | kind << c.CLASS_SHIFT | flags | accents << c.ACCENT_SHIFT


def main() -> None:
    everything = "".join(map(chr, range(0x110000)))
    kinds = np.full(len(everything), c.SYMBOL)
    for kind, pattern in reversed(CLASSES.items()):
        kinds[[found.start() for found in regex.finditer(pattern, everything, regex.V1)]] = kind
    table = np.array([entry(*pair) for pair in zip(everything, kinds.tolist(), strict=True)], np.uint32)

    convert = opencc.OpenCC("t2s").convert
    han = [everything[code] for code in np.flatnonzero(kinds == c.HAN)]
    simplified = {old: convert(convert(chr(table[ord(old)] & c.FOLD_MASK))) for old in han}
    pairs = {old: new for old, new in simplified.items() if old != new} | REGIONAL_FORMS

    # Most entries are their own code point plus a constant, which makes long runs.
    offsets = table - np.arange(len(table), dtype=np.uint32)
    starts = np.flatnonzero(np.r_[True, offsets[1:] != offsets[:-1]])
    np.savez_compressed(
        c.TABLE_FILE,
        runs=offsets[starts],
        lengths=np.diff(starts, append=len(table)).astype(np.int32),
        traditional=np.array([ord(old) for old in pairs], np.int32),
        simplified=np.array([ord(new) for new in pairs.values()], np.int32),
    )


if __name__ == "__main__":
    main()
