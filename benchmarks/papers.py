"""Zheng et al.'s Tables 6 to 8, and Zhang et al.'s segmenters without selection."""

from dataclasses import replace
from functools import partial
from statistics import mean, stdev

from benchmarks.common import CORPORA, corpus, gold, parser_for, print_table, trained, without_viterbi
from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg_trainer.learning.recipe import Recipe

ZHENG_CORPORA = ("zhT", "vi", "ja", "nlpcc2016")
MORE_RAW = ("zh-weibo", "zh-comments", "zh-informal", "zh-everyday", "zh-laws")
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


def with_more_raw(data):
    usual = corpus(data, "zhT")
    return replace(usual, raw=[*usual.raw, *(data / f"open/raw/{name}.txt.gz" for name in MORE_RAW)])


def seeds(data):
    """The whole of Zheng et al.'s model. The seed leaves the embeddings as they are."""
    rows = []
    for row, name, make_corpus in (
        ("zhT", "zhT", partial(corpus, data, "zhT")),
        ("vi", "vi", partial(corpus, data, "vi")),
        ("zhT-more-raw", "zhT", partial(with_more_raw, data)),
    ):
        recipe = Recipe("zheng2017", CORPORA[name][1], features={"ap": False, "crf": False})
        bundles = [trained(f"{row}-seed{seed}", make_corpus, replace(recipe, seed=seed)) for seed in range(3)]
        dev = [bundle.manifest.dev_scores["f1"] for bundle in bundles]
        test = [evaluate(Segmenter(bundle), gold(data, name, "test")).f1 for bundle in bundles]
        rows.append([row, *(f"{mean(scores):.2f} ± {stdev(scores):.2f}" for scores in (dev, test))])
    print_table(["Three seeds", "Dev F1", "Test F1"], rows)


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
    parser.add_argument("paper", choices=["zheng", "seeds", "zhang"])
    parser.add_argument("--corpora", nargs="+", choices=ZHENG_CORPORA, default=ZHENG_CORPORA)
    arguments = parser.parse_args()
    if arguments.paper == "zheng":
        zheng(arguments.data, arguments.corpora)
    elif arguments.paper == "seeds":
        seeds(arguments.data)
    else:
        zhang(arguments.data)


if __name__ == "__main__":
    main()
