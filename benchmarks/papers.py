"""Zheng et al.'s Tables 6 to 8, and Zhang et al.'s segmenters without selection."""

from functools import partial

from benchmarks.common import CORPORA, corpus, gold, parser_for, print_table, trained, without_viterbi
from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg_trainer.learning.recipe import Recipe

ZHENG_CORPORA = ("zhT", "vi", "ja", "nlpcc2016")
ZHENG_ROWS = {
    "Baseline": (),
    "Pre": ("pretrained",),
    "Pre+PMI": ("pretrained", "pmi"),
    "Pre+PMI+AV": ("pretrained", "pmi", "av"),
    "Pre+PMI+PV": ("pretrained", "pmi", "pv"),
    "Pre+PMI+AV+PV": ("pretrained", "pmi", "av", "pv"),
}


def model(data, name, row, preset, features):
    switches = {feature: feature in features for feature in ("pretrained", "pmi", "av", "pv", "ap")}
    epochs = 4 if name == "nlpcc2016" else None  # an epoch there is four times one of zhT
    recipe = Recipe(preset, CORPORA[name][1], epochs=epochs, features=switches | {"crf": preset == "crf"})
    return Segmenter(trained(f"{name}-{row}", partial(corpus, data, name), recipe))


def zheng(data, names):
    models = {
        row: [model(data, name, row, "zheng2017", features) for name in names]
        for row, features in ZHENG_ROWS.items()
    }
    for title, score in (("Dev F1", "f1"), ("Dev OOV recall", "oov_recall")):
        print_table(
            [title, *names],
            [[row, *(each.bundle.manifest.dev_scores[score] for each in models[row])] for row in models],
        )
    rows = []
    for column, name in enumerate(names):
        if test := gold(data, name, "test"):
            best = max(
                models, key=lambda row, column=column: models[row][column].bundle.manifest.dev_scores["f1"]
            )
            rows.append([name, best, evaluate(models[best][column], test).f1])
    print_table(["Corpus", "Best row on dev", "Test F1"], rows)


def zhang(data):
    models = {
        "Baseline": model(data, "nlpcc2015", "Baseline", "crf", ()),
        "Baseline+PMI+AP": model(data, "nlpcc2015", "Baseline+PMI+AP", "crf", ("pmi", "ap")),
        "LSTM+VTB": model(data, "nlpcc2015", "LSTM+VTB", "zhang2018", ()),
        "LSTM+VTB+WE": model(data, "nlpcc2015", "LSTM+VTB+WE", "zhang2018", ("pretrained",)),
    }
    models["LSTM"] = without_viterbi(models["LSTM+VTB"])
    test = gold(data, "nlpcc2015", "test")
    print_table(
        ["nlpcc2015 test", "P", "R", "F1", "OOV recall"],
        [[row, *evaluate(each, test)] for row, each in models.items()],
    )


def main():
    parser = parser_for(__doc__)
    parser.add_argument("paper", choices=["zheng", "zhang"])
    parser.add_argument("--corpora", nargs="+", choices=ZHENG_CORPORA, default=ZHENG_CORPORA)
    arguments = parser.parse_args()
    if arguments.paper == "zheng":
        zheng(arguments.data, arguments.corpora)
    else:
        zhang(arguments.data)


if __name__ == "__main__":
    main()
