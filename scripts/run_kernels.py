"""Calls every kernel of the library, so that it is compiled. The build hook keeps the result."""

import random

from weiseg import Segmenter
from weiseg.analysis.keywords import content_cleaner
from weiseg.analysis.new_words import discover
from weiseg.data.sentence import Sentence
from weiseg.evaluation import evaluate
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Budget, Settings
from weiseg.wire import lines, numbers

POSTS = ["云顶雾芽的新品今天上市了，排队的人真不少", "我觉得云顶雾芽比隔壁那家好喝", "周末再去买一杯云顶雾芽"]


def main() -> None:
    segmenter = Segmenter.load()
    segmenter.warm_up()
    segmenter.scan(POSTS)
    lines.warm_up()
    numbers.warm_up()
    evaluate(segmenter, [Sentence.from_words(segmenter.cut(POSTS[0]))])
    for settings in (Settings(), Settings(quick=True), Settings(strategy="avgmax", scorer="crf")):
        pool = LocalPool(segmenter, settings)
        pool.add([Post(text) for text in POSTS])
        pool.select(Budget(2))
    content_cleaner(segmenter)(POSTS)
    # Enough distinct clauses to make the tables of `discover` grow.
    stream = ["".join(random.Random(seed).choices(POSTS[0], k=30)) for seed in range(3000)]
    discover(stream, since=stream)


if __name__ == "__main__":
    main()
