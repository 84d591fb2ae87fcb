"""The accuracy of the shipped models, as their card gives it."""

from pathlib import Path

import opencc

from benchmarks.common import parser_for, print_table
from weiseg import Segmenter
from weiseg.data.sentence import Sentence
from weiseg.evaluation import evaluate
from weiseg.files.gold import read_gold
from weiseg.model.bundle import SHIPPED
from weiseg_trainer.learning.example import example_corpus, example_words

CURRENT_WORDS = Path(__file__).with_name("current-words.tsv")


def gold_sets(data):
    sets = {
        f"`{name}` dev": read_gold(data / f"research/gold/{name}/dev.txt")
        for name in ("nlpcc2016", "zx", "dm")
    }
    convert = opencc.OpenCC("s2tw").convert
    return sets | {
        "`nlpcc2016` dev, in traditional script": [
            each._replace(text=convert(each.text)) for each in sets["`nlpcc2016` dev"]
        ],
        "`nlpcc2016` dev, with its commas left out": [
            Sentence.from_words(word for word in each.words if word != "，")
            for each in sets["`nlpcc2016` dev"]
        ],
        "`nlpcc2016` train": read_gold(data / "research/gold/nlpcc2016/train.txt"),
        "The example corpus's test set": example_corpus().test,
    }


def current_words():
    """Sentences that were written apart from the corpus and its word lists, in groups."""
    rows = [line.split("\t") for line in CURRENT_WORDS.read_text(encoding="utf-8").splitlines()]
    ours = {entry.word for entry in example_words()}
    ours.update(word for split in example_corpus() for sentence in split for word in sentence.words)
    return {
        "All": rows,
        **{kind.capitalize(): [row for row in rows if row[0] == kind] for kind, _, _ in rows},
        "In neither our word lists nor our corpus": [row for row in rows if row[1] not in ours],
    }


def share_whole(model, rows):
    return f"{sum(word in model.cut(sentence) for _, word, sentence in rows) / len(rows):.1%}"


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--models", nargs="+", default=list(SHIPPED))
    arguments = parser.parse_args()
    models = {f"`{name}`": Segmenter.load(name) for name in arguments.models}
    print_table(
        ["Word F1", *models],
        [
            [name, *(evaluate(model, gold).f1 for model in models.values())]
            for name, gold in gold_sets(arguments.data).items()
        ],
    )
    print_table(
        ["Current words kept whole", "Words", *models],
        [
            [name, len(rows), *(share_whole(model, rows) for model in models.values())]
            for name, rows in current_words().items()
        ],
    )


if __name__ == "__main__":
    main()
