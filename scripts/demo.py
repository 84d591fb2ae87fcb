"""`make demo`: the three services, and one round of select, correct and retrain from the shipped model."""

import random
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.corpus import Person
from tests.support.processes import WEISEG, Server, environment, eventually
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.data.sentence import Sentence
from weiseg_trainer.learning.example import example_corpus

# Made-up names of drinks, shows and shops, which no model can know, and posts that mention them.
NAMES = {
    ("雾里看茶", "半山有桃", "一口小满"): (
        "今天 又 点 了 一 杯 _ ， 还是 那么 好喝",
        "同事 请 我 喝 _ ， 下午 终于 不 困 了",
        "_ 又 涨价 了 ， 我 的 钱包 好 痛",
        "排队 两 个 小时 ， 终于 买到 了 _ ！",
        "_ 太 甜 了 ， 以后 要 少 放 糖",
    ),
    ("风从北城来", "再见小岛"): (
        "昨晚 熬夜 看完 了 _ ， 哭 得 停 不 下来",
        "_ 今晚 大结局 ， 有 人 一起 看 吗",
        "我 妈 最近 天天 在 追 _ 。",
        "听说 _ 要 拍 第二 季 了 ， 好 期待",
        "朋友 都 在 聊 _ ， 我 还 没 开始 看",
    ),
    ("三只懒猫", "巷口老灯"): (
        "周末 和 朋友 去 了 _ ， 环境 很 舒服",
        "_ 的 老板 人 特别 好 ， 还 送 了 水果",
        "下班 路过 _ ， 门口 全是 人",
        "谁 知道 _ 几 点 关门",
        "我们 约 在 _ 见面 ， 结果 他 迟到 了",
    ),
}
UNSEEN_POSTS = ["给你带了雾里看茶，快下楼", "再见小岛的主题曲真好听", "三只懒猫搬到学校对面了"]


def example_posts():
    """Posts with those names, among ordinary ones that `zh` was not trained on."""
    named = [
        Sentence.from_words(post.replace("_", name).split())
        for names, posts in NAMES.items()
        for name in names
        for post in posts
    ]
    sentences = named + example_corpus().test[::4]
    random.Random(0).shuffle(sentences)
    return sentences


def step(title):
    print(f"\n== {title}", flush=True)


def weiseg(server, *arguments):
    print("$ weiseg", shlex.join(arguments), flush=True)
    command = [*WEISEG, *arguments, "--server", server.address]
    subprocess.run(command, cwd=server.folder, env=environment(), check=True)


def segment_unseen_posts(server):
    """Gives the id of the model that is served."""
    with SegmenterClient(server.address) as segmenter, TrainerClient(server.address) as trainer:
        promoted = next(trainer.watch_model()).model_id
        eventually(lambda: not promoted or segmenter.get_model().model_id == promoted)
        for words in segmenter.cut_batch(UNSEEN_POSTS):
            print("  ", " / ".join(words))
        return segmenter.get_model().model_id


def run(server):
    person = Person(example_posts())

    step("The shipped model, zh, does not know the names in these posts")
    segment_unseen_posts(server)

    step(f"Stream {len(person.posts):,} other posts through the selector, and look at its top picks")
    with SelectorClient(server.address) as selector:
        list(selector.ingest(person.posts))
        for sample in selector.select(8, preview=True).samples:
            print(f"{sample.score:8.3f}  {' / '.join(sample.words)}")

        step("Correct them, with the posts' known words standing in for a person")
        test, picks = person.correct(selector, 100, test=True), person.correct(selector, 60)
        print(f"Labelled the top {len(picks)} to learn from, and {len(test)} random samples to test on")

    step("Retrain; the new model is promoted only if the evidence allows")
    weiseg(server, "models", "retrain")

    step("Segment the first posts again. None of them was labelled")
    served = segment_unseen_posts(server)

    step("See all that changed")
    weiseg(server, "diff", "zh", served, "--top", "5")


if __name__ == "__main__":
    step("Start the segmenter, the selector with its Redis, and the trainer")
    with tempfile.TemporaryDirectory(prefix="weiseg-demo-") as folder, Server(Path(folder)) as server:
        print("Listening on", server.address)
        run(server)
        raise SystemExit(server.stop())
