"""What a search index needs beyond a text's tokens: the words inside handles, positions and folded terms."""

import numpy as np

from weiseg.decoding import output
from weiseg.decoding.decoder import Decoder
from weiseg.kernels.arrays import Codes, Ints
from weiseg.kernels.compiling import kernel
from weiseg.text import shapes
from weiseg.text.folding import folding_table
from weiseg.text.scan import text_of


def with_handle_words(decoder: Decoder, tokens: output.Tokens) -> tuple[output.Tokens, Ints]:
    """Follows each handle with the search tokens of its name. Also gives each token's row in `tokens`.

    A handle is one unit, so the units of its name are added after all others, in no text's bounds.
    """
    units, bounds, firsts, lasts = tokens
    handles = np.flatnonzero((units.shapes[firsts] == shapes.MENTION) & (firsts == lasts))
    rows = np.arange(len(firsts), dtype=np.int32)
    if not len(handles):
        return tokens, rows
    origins = units.origins[np.searchsorted(bounds, handles, "right") - 1]
    starts, ends = units.starts[firsts[handles]] + 1, units.ends[firsts[handles]]
    text = text_of(units.codes)
    names = [
        text[start:end]
        for start, end in zip((origins + starts).tolist(), (origins + ends).tolist(), strict=True)
    ]
    inner = decoder.decode(names).tokens(for_search=True)
    shifts = np.repeat(starts, np.diff(inner.units.bounds))
    units = units._replace(
        starts=np.r_[units.starts, inner.units.starts + shifts],
        ends=np.r_[units.ends, inner.units.ends + shifts],
        shapes=np.r_[units.shapes, inner.units.shapes],
    )
    owners = np.repeat(handles, np.diff(inner.bounds))
    added = len(units.gaps)
    firsts = np.insert(firsts, owners + 1, inner.firsts + added)
    lasts = np.insert(lasts, owners + 1, inner.lasts + added)
    bounds = bounds + np.searchsorted(owners, bounds).astype(np.int32)
    return output.Tokens(units, bounds, firsts, lasts), np.insert(rows, owners + 1, owners)


@kernel
def positions_of(tokens: output.Tokens) -> tuple[Ints, Ints]:
    """The place of each token's first unit in its text, and how many units it has.

    Counting units, not words, gives a word the same distance from the next however the text was cut.
    """
    places, lengths = np.empty_like(tokens.firsts), np.empty_like(tokens.firsts)
    for text in range(len(tokens.bounds) - 1):
        for token in range(tokens.bounds[text], tokens.bounds[text + 1]):
            places[token] = tokens.firsts[token] - tokens.units.bounds[text]
            lengths[token] = tokens.lasts[token] - tokens.firsts[token] + 1
    return places, lengths


def folded_terms(written: Codes, fold_script: bool) -> list[str]:
    return output.split_words(folding_table(fold_script).take(written))
