"""The steps of `Segmenter._decode` for one short text, chained inside two kernels.

For a sentence, handing arrays between Python and a dozen kernels takes longer than their work.
"""

from functools import partial

import numpy as np

from weiseg.decoding import output
from weiseg.decoding.dictionary import NO_MATCHES, Dictionary, constrain, find_matches, known_lengths
from weiseg.kernels.arrays import Bools, Bytes, Codes, Floats, Ints, Keys, Quantised, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.model import lattice, network
from weiseg.model.features import Tables, look_up_columns
from weiseg.model.lattice import NO_TRANSITIONS
from weiseg.model.windows import MAX_STEPS, plan, tally
from weiseg.text.characters import character_table
from weiseg.text.scan import Scanner, Syntax, Units, codes_of, scan

MAX_CHARACTERS = MAX_STEPS
"""Up to here a text is one window."""
_NO_VOTES = np.zeros((0, 4), np.float32)


class ShortCut:
    def __init__(
        self, scanner: Scanner, tables: Tables, scorer: network.Network, dictionary: Dictionary | None
    ) -> None:
        self._run = scorer.run
        self._read = partial(_read, scanner.syntax, tables.lexicon, tables.pmi, *scorer.tables, *scorer.rows)
        slots, cuts = (dictionary.slots, dictionary.cuts) if dictionary else (None, None)
        known = slots, cuts, character_table(True) if dictionary else None, tables.has_lexicon
        self._decide, self._write = partial(_decide, *known), partial(_write, *known)

    def words(self, text: str, search: bool) -> list[str]:
        codes = codes_of(text)
        inputs, lengths, starts, ends, _, _, gaps, words = self._read(codes)
        if not len(gaps):
            return []
        written = self._write(self._run(inputs, lengths), codes, starts, ends, gaps, words, bool(search))
        return output.text_of(written).split("\n")

    def decode(self, text: str, search: bool) -> output.Decoded:
        codes = codes_of(text)
        inputs, lengths, starts, ends, symbols, shapes, gaps, words = self._read(codes)
        votes = self._run(inputs, lengths) if len(gaps) else _NO_VOTES
        origins, bounds, scores, marks, *columns = self._decide(
            votes, codes, starts, ends, gaps, words, bool(search)
        )
        units = Units(codes, origins, bounds, starts, ends, symbols, shapes, gaps)
        return output.Decoded(output.Tokens(units, *columns), scores, marks, NO_TRANSITIONS)


@kernel
def _read(
    syntax: Syntax,
    lexicon: Keys,
    pmi_table: Keys,
    single_table: Keys,
    pair_table: Keys,
    variety: Keys,
    columns: int,
    rows: Floats,
    word_classes: int,
    pair_rows: Quantised,
    pair_scale: float,
    codes: Codes,
) -> tuple[Floats, Ints, Ints, Ints, Codes, Bytes, Bytes, Shorts]:
    """The network's inputs, the units, and the listed words among them."""
    _, _, bounds, starts, ends, symbols, shapes, gaps = scan(syntax, codes, _all_of(codes))
    singles, pairs, words, pmi = look_up_columns(symbols, gaps, bounds, lexicon, pmi_table)
    ids, values, windows, _, _ = network.prepare(
        symbols, bounds, singles, pairs, pmi, single_table, pair_table, variety, columns
    )
    inputs, lengths = network.embed(
        windows, ids, shapes, words, values, rows, word_classes, pair_rows, pair_scale
    )
    return inputs, lengths, starts, ends, symbols, shapes, gaps, words


@kernel
def _decide(
    slots: Keys | None,
    cuts: Bools | None,
    characters: Codes | None,
    has_lexicon: bool,
    votes: Floats,
    codes: Codes,
    starts: Ints,
    ends: Ints,
    gaps: Bytes,
    words: Shorts,
    search: bool,
) -> tuple[Ints, Ints, Floats, Bytes, Ints, Ints, Ints]:
    """The origins, the bounds, the scores, the gaps as user words mark them, and the tokens' columns."""
    origins, bounds, scores = _all_of(codes), _all_of(gaps), np.empty((len(gaps), 4), np.float32)
    tally(votes, plan(bounds)[0], scores)
    margins = lattice.cut_margins(scores, gaps, bounds, NO_TRANSITIONS.copy())
    matches = NO_MATCHES.copy()
    if slots is not None:  # numba drops the branch, and so need not compile it
        assert cuts is not None and characters is not None
        matches = find_matches(codes, origins, bounds, starts, ends, characters, slots)
        gaps = constrain(matches, cuts, gaps, starts, margins, words, has_lexicon)
    inside = known_lengths(words, matches) if search else np.empty(0, np.uint32)
    token_bounds, firsts, lasts = output.token_columns(bounds, margins, inside)
    return origins, bounds, scores, gaps, token_bounds, firsts, lasts


@kernel
def _write(
    slots: Keys | None,
    cuts: Bools | None,
    characters: Codes | None,
    has_lexicon: bool,
    votes: Floats,
    codes: Codes,
    starts: Ints,
    ends: Ints,
    gaps: Bytes,
    words: Shorts,
    search: bool,
) -> Codes:
    """The words, a line each."""
    origins, _, _, _, bounds, firsts, lasts = _decide(
        slots, cuts, characters, has_lexicon, votes, codes, starts, ends, gaps, words, search
    )
    line_break = int(np.int64(ord("\n")))  # not a literal, for which `write` would be compiled again
    return output.write(codes, origins, starts, ends, bounds, firsts, lasts, line_break, line_break)[:-1]


@inner
def _all_of(column: Codes | Bytes) -> Ints:
    """The bounds of a batch of one."""
    bounds = np.zeros(2, np.int32)
    bounds[1] = len(column)
    return bounds
