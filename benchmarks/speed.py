"""F1 and speed of the shipped models and of those in build/models, beside the peers."""

from functools import partial

import matplotlib.pyplot as plt

from benchmarks import peers
from benchmarks.common import BUILD, CORPORA, best_seconds, gold, parser_for, posts, print_table
from benchmarks.models import MODELS
from weiseg import Segmenter

PLOT = BUILD.parent / "docs" / "images" / "speed.png"
SHIPPED_PEERS = ("jieba", "rjieba", "pkuseg")


def our_models():
    ours = {name: Segmenter.load(name) for name in ("zh", "zh-fast")}
    for name, (source, _) in MODELS.items():
        if source == "nlpcc2016" and (BUILD / "models" / name).exists():
            ours[name] = Segmenter.load(BUILD / "models" / name)
    return ours


def rates(systems, texts):
    """Millions of characters a second. The slow peers get a fifth of the texts."""
    given = {name: texts[::5] if name in ("jieba", "pkuseg") else texts for name in systems}
    seconds = best_seconds({name: partial(systems[name], given[name]) for name in systems}, rounds=5)
    return {name: sum(map(len, given[name])) / seconds[name] / 1e6 for name in systems}


def plot(scores, speeds, ours):
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name in scores:
        shipped = name in SHIPPED_PEERS or name.startswith("zh")
        colour = "#c2410c" if name in ours else "#475569"
        point = speeds[name], scores[name]
        axes.scatter(*point, s=55, edgecolors=colour, color=colour if shipped else "white")
        offset = (0, -14 if shipped else 6)  # a shipped model lies just under its trained twin
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=colour, size=9)
    axes.set(
        xscale="log", xlabel="million characters a second, one thread", ylabel="word F1 on NLPCC 2016 dev"
    )
    axes.set_title("Filled: as shipped. Hollow: trained on NLPCC 2016.", fontsize=10)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.13)
    axes.grid(alpha=0.25)
    figure.savefig(PLOT, dpi=130)


def report_other_corpora(data, pkuseg):
    """Each model on its own test set. pkuseg knows only Chinese, so for `vi` it is only a yardstick."""
    rows = []
    for name, (source, _) in MODELS.items():
        if source != "nlpcc2016" and (BUILD / "models" / name).exists():
            texts = [sentence.text for sentence in gold(data, source, "test")]
            speeds = rates({name: Segmenter.load(BUILD / "models" / name).cut_batch, "pkuseg": pkuseg}, texts)
            rows.append([name, speeds[name], speeds["pkuseg"], speeds[name] / speeds["pkuseg"]])
    if rows:
        print_table(["On its test set", "M characters/s", "pkuseg", "× pkuseg"], rows)


def main():
    data = parser_for(__doc__).parse_args().data
    ours, dev = our_models(), gold(data, "nlpcc2016", "dev")
    systems = {name: segmenter.cut_batch for name, segmenter in ours.items()} | {
        "LTP": peers.ltp_batch(data / CORPORA["nlpcc2016"][0] / "train.txt"),
        "jieba": peers.jieba_batch(),
        "rjieba": peers.rjieba_batch(),
        "pkuseg": peers.pkuseg_batch(),
    }
    scores = {name: peers.f1(cut_batch, dev) for name, cut_batch in systems.items()}
    sentences = [sentence.text for sentence in dev + gold(data, "nlpcc2016", "train")[:8000]]
    for source, texts in (("nlpcc2016", sentences), ("weibo-stream", posts(data)[::40])):
        speeds = rates(systems, texts)
        single = rates(
            {"jieba": systems["jieba"]} | {name: peers.one_by_one(each.cut) for name, each in ours.items()},
            texts[:5000],
        )
        rows = [
            [
                name,
                scores[name],
                speed,
                *(speed / speeds[peer] for peer in ("LTP", *SHIPPED_PEERS)),
                single[name] / single["jieba"] if name in ours else "",
            ]
            for name, speed in speeds.items()
        ]
        print_table(
            [source, "F1", "M characters/s", "× LTP", "× jieba", "× rjieba", "× pkuseg", "`cut` × jieba"],
            rows,
        )
        if source == "nlpcc2016":
            plot(scores, speeds, ours)
    report_other_corpora(data, systems["pkuseg"])


if __name__ == "__main__":
    main()
