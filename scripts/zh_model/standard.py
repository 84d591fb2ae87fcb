"""Mends the teacher's labels where it often breaks a rule of docs/standard.md."""

import re
from collections.abc import Container
from itertools import pairwise

import numpy as np

from zh_model.fillers import TITLES
from zh_model.teaching import Labelled

_MOST_PARTS = 5
# Each pattern matches a whole word, and its group is the part to cut off.
_TWO_WORDS = re.compile(
    "|".join(
        (
            f"([^大小老女男好副总众师班医犬名兽法亲表堂两二俩新灰一])(?:{'|'.join(TITLES)})",
            "(最)[新大小快强低早]",
            "([更很便也都就却才仍正竟])是",
            "(只)[见怕得]",
            "(中华)人民",
            "([中美英法德韩泰俄]国|日本)人",
            "(女|男)(?:学生|大学生|教师|老师|明星|演员|司机|乘客|弟子)",
        )
    )
)
_NUMBERED = re.compile("[0-9十](?=年代|世纪|号线)|[0-9](?=℃|楼|折(?!扣|叠))")


def mended(sentence: Labelled, current: Container[str]) -> Labelled:
    """`current` holds slang and titles. The teacher cuts the longer ones into the ordinary words in them."""
    text, cuts = sentence.text, sentence.cuts.copy()
    edges = [0, *(np.flatnonzero(cuts[:-1] > 0.5) + 1).tolist(), len(text)]
    for first, (start, end) in enumerate(pairwise(edges)):
        if match := _TWO_WORDS.fullmatch(text, start, end):
            cuts[match.end(match.lastindex or 0) - 1] = 1
        for later in edges[first + 2 : first + _MOST_PARTS + 1]:
            if later - start > 2 and text[start:later] in current:
                cuts[start : later - 1] = 0
    cuts[[found.start() for found in _NUMBERED.finditer(text)]] = 0
    return Labelled(text, cuts)
