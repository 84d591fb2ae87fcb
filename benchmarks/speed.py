"""F1 and speed of the shipped models and of those in build/models, beside the peers."""

from functools import partial

import matplotlib.pyplot as plt

import weiseg.jieba
from benchmarks import peers
from benchmarks.common import BUILD, CORPORA, best_seconds, gold, parser_for, posts, print_table
from benchmarks.models import MODELS
from weiseg import Segmenter

PLOT = BUILD.parent / "docs" / "images" / "speed.png"
SHIPPED_PEERS = ("jieba", "rjieba", "pkuseg")
EVERYWHERE = "zh, LSTM everywhere"


def our_models():
    zh = Segmenter.load("zh")
    ours = {"zh": zh, EVERYWHERE: zh.with_options(lstm_everywhere=True), "zh-fast": Segmenter.load("zh-fast")}
    for name, (source, _) in MODELS.items():
        if source == "nlpcc2016" and (BUILD / "models" / name).exists():
            ours[name] = Segmenter.load(BUILD / "models" / name)
    return ours


def rates(systems, texts):
    """Millions of characters a second. The slowest peer gets a fifth of the texts."""
    given = {name: texts[::5] if name == "pkuseg" else texts for name in systems}
    seconds = best_seconds({name: partial(systems[name], given[name]) for name in systems}, rounds=5)
    return {name: sum(map(len, given[name])) / seconds[name] / 1e6 for name in systems}


def plot(scores, speeds, ours):
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name in scores.keys() - {EVERYWHERE}:
        shipped = name in SHIPPED_PEERS or name.startswith("zh")
        colour = "#c2410c" if name in ours else "#475569"
        point = speeds[name], scores[name]
        axes.scatter(*point, s=55, edgecolors=colour, color=colour if shipped else "white")
        offset = (0, 7 if shipped else -14)  # a shipped model lies just above its trained twin
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=colour, size=9)
    axes.set(
        xscale="log",
        xlabel="million characters a second, one thread, in batches where there is such a call",
        ylabel="word F1 on NLPCC 2016 dev",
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


def report_speeds(title, speeds, peer_names):
    rows = [[name, speed, *(speed / speeds[peer] for peer in peer_names)] for name, speed in speeds.items()]
    print_table([title, "M characters/s", *(f"× {peer}" for peer in peer_names)], rows)


def main():
    data = parser_for(__doc__).parse_args().data
    ours, ltp = our_models(), peers.ltp(data / CORPORA["nlpcc2016"][0])
    dev, novel = gold(data, "nlpcc2016", "dev"), gold(data, "zx", "dev")
    # jieba, rjieba and pkuseg have no call for a batch.
    plain = {"jieba": peers.jieba_batch(), "rjieba": peers.rjieba_batch()}
    batches = {name: segmenter.cut_batch for name, segmenter in ours.items()} | plain
    batches |= {"LTP": lambda texts: ltp.batch_predict(texts, False), "pkuseg": peers.pkuseg_batch()}
    calls = {name: segmenter.cut for name, segmenter in ours.items()}
    calls |= {"weiseg.jieba": weiseg.jieba.lcut, "LTP": ltp.predict}
    singles = {name: peers.one_by_one(cut) for name, cut in calls.items()} | plain

    scores = {name: peers.f1(cut_batch, dev) for name, cut_batch in batches.items()}
    rows = [[name, score, peers.f1(batches[name], novel)] for name, score in scores.items()]
    print_table(["F1 on dev", "nlpcc2016", "zx"], rows)
    sources = {
        "nlpcc2016": [sentence.text for sentence in dev + gold(data, "nlpcc2016", "train")[:8000]],
        "weibo-stream": posts(data)[::40],
        "zx": [sentence.text for sentence in novel + gold(data, "zx", "train")],
    }
    for source, texts in sources.items():
        spans, speeds = ours["zh"].spans(texts), rates(batches, texts)
        print(f"On {source}, zh's LSTM reads {spans.lstm_units / spans.unit_count:.1%} of the units.\n")
        report_speeds(f"{source}, in a batch", speeds, ("LTP", *SHIPPED_PEERS))
        report_speeds(f"{source}, a call a text", rates(singles, texts[:6000]), plain)
        if source != "zx":
            queries = [text[start : start + 6] for text in texts for start in range(0, len(text) - 5, 18)]
            report_speeds(f"{source}, a call for six characters", rates(singles, queries[:10_000]), plain)
        if source == "nlpcc2016":
            plot(scores, speeds, ours)
    report_other_corpora(data, batches["pkuseg"])


if __name__ == "__main__":
    main()
