"""The tagged treebanks, split once for both the tagger's training and its benchmark."""

from itertools import groupby

from weiseg.files.lines import read_lines


def treebank(data, name, split):
    """Sentences as lists of (word, UPOS, XPOS). HK and CFL come whole: we train on the first half of each."""
    file = f"gsd-{split}" if name == "gsd" else name
    blocks = groupby(read_lines(data / f"open/gold/tagged/{file}.conllu.gz"), bool)
    rows = [[line.split("\t") for line in lines if line[0] != "#"] for filled, lines in blocks if filled]
    sentences = [[(row[1], row[3], row[4]) for row in sentence if row[0].isdigit()] for sentence in rows]
    if name == "gsd":
        return sentences
    half = len(sentences) // 2
    return {"train": sentences[:half], "dev": sentences[half:]}[split]
