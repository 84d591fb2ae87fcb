"""Folds width, case and traditional script, one character to one, so that offsets still hold."""

from functools import cache

import numpy as np

from weiseg.kernels.arrays import Codes
from weiseg.text.characters import ACCENT_SHIFT, FOLD_MASK, character_table
from weiseg.text.scan import codes_of, text_of

# Forms of Hong Kong and Taiwan that the scanner's table, which stored models depend on, leaves alone.
_VARIANTS = dict(zip("敍枱粧糭衞衹痺睪簷鯰暱", "叙台妆粽卫只痹睾檐鲇昵", strict=True))


@cache
def folding_table(fold_script: bool = True) -> Codes:
    """Each code point's folded form. Unlike the scanner's table, it keeps accents."""
    entries = character_table(fold_script)
    table: Codes = entries & np.uint32(FOLD_MASK)
    accented = np.flatnonzero(entries >> np.uint32(ACCENT_SHIFT))
    table[accented] = [ord(chr(code).lower()[0]) for code in accented.tolist()]
    if fold_script:
        table[codes_of("".join(_VARIANTS))] = codes_of("".join(_VARIANTS.values()))
    return table


def fold(text: str, fold_script: bool = True) -> str:
    """ＩＰｈｏｎｅ becomes iphone, and 武漢 becomes 武汉."""
    return text_of(folding_table(fold_script)[codes_of(text)])
