"""Turns a treebank's words and classes into our words and jieba's tags."""

from itertools import accumulate

from scripts.word_table.sources import HAN, spelled

NAMES = ("nr", "ns", "nt", "nz")
# For each treebank class, the tags that jieba's list may choose among. The first is the default.
REFINEMENTS = {
    "NOUN": ("n", "t", "s", "f", "vn", "an", "i"),
    "VERB": ("v", "i", "z"),
    "AUX": ("v",),
    "ADJ": ("a", "b", "z", "i"),
    "ADV": ("d", "c", "ad", "t", "i", "z", "r"),
    "ADP": ("p", "f", "c"),
    "NUM": ("m",),
    "PRON": ("r",),
    "DET": ("r", "m"),
    "CONJ": ("c",),
    "CCONJ": ("c",),
    "SCONJ": ("c",),
    "INTJ": ("e", "o"),
}
IN_OTHER_USE = {("NOUN", "v"): "vn", ("NOUN", "a"): "an", ("ADV", "a"): "ad"}
PARTICLES = {
    "的": "uj",
    "了": "ul",
    "着": "uz",
    "过": "ug",
    "地": "uv",
    "得": "ud",
    "之": "u",
    "等": "u",
    "所": "u",
}


def jieba_tag(word, upos, xpos, listed):
    """A treebank's class as one of our tags; `name` for a name of unknown kind, or "" if in doubt."""
    if word in PARTICLES and upos in ("PART", "AUX", "X", "SCONJ") and xpos != "SFN":
        return PARTICLES[word]
    if word == "等" and upos != "VERB":
        return "u"
    if upos == "PROPN":
        return listed if listed in NAMES else "name"
    if xpos == "NNB" or (upos == "NOUN" and listed == "q"):
        return "q"
    if xpos == "BB" or word == "被":
        return "p"
    if upos not in REFINEMENTS:
        return "y" if upos == "PART" and listed == "y" else ""
    if len(word) > 1 and (upos, listed[:1]) in IN_OTHER_USE:
        return IN_OTHER_USE[upos, listed[0]]
    return listed if listed in REFINEMENTS[upos] else REFINEMENTS[upos][0]


def in_our_words(sentence, segmenter, listed):
    """A treebank's sentence as `zh` cuts it. A word that matches none of the treebank's has no tag."""
    starts = list(accumulate((len(word) for word, _, _ in sentence), initial=0))
    for token in segmenter.tokenize("".join(word for word, _, _ in sentence)):
        word, tag = spelled(token.text), ""
        if token.start in starts and token.end in starts and HAN.search(word):
            parts, known = sentence[starts.index(token.start) : starts.index(token.end)], listed.get(word, "")
            if len(parts) == 1:
                tag = jieba_tag(word, *parts[0][1:], known)
            elif parts[-1][2] == "SFN":
                tag = known if known in ("ns", "nt") else "name" if parts[0][1] == "PROPN" else "n"
            elif len(word) == 2 and parts[0][1] == "VERB":
                tag = "v"
        yield word, tag
