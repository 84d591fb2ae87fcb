"""The child process of a job. It takes an `Order` as its argument, and reports in JSON lines.

Training holds the GIL and much memory, so it stays out of the server, which can also kill it.
"""

import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from weiseg.data.sentence import Sentence
from weiseg.files.gold import read_gold
from weiseg.serving import logs
from weiseg.serving.gate import public_error
from weiseg_trainer.learning.recipe import Corpus, Progress, Recipe


class Order(NamedTuple):
    recipe: dict[str, Any]
    out: str
    corpus: str | None
    """A folder whose files are named ROLE-NAME."""
    labels: str | None = None
    test: str | None = None
    rival: str | None = None
    """The model to compare the new one with on `test`."""
    cache: str = ""


class Outcome(NamedTuple):
    sentence_count: int
    candidate_f1: float = 0.0
    rival_f1: float = 0.0


def carry_out(order: Order, report: Callable[[Progress], None]) -> Outcome:
    from weiseg.evaluation import evaluate
    from weiseg.segmenter import Segmenter
    from weiseg_trainer.learning.labels import hold_out
    from weiseg_trainer.learning.train import train

    recipe = Recipe(**order.recipe, cache_dir=Path(order.cache))

    def files(role: str) -> list[Path]:
        return sorted(Path(order.corpus).glob(f"{role}-*")) if order.corpus else []

    def read(*paths: Path | str | None) -> list[Sentence]:
        return [sentence for path in paths if path for sentence in read_gold(path, recipe.language)]

    base, dev, labels = read(*files("gold")), read(*files("dev")), read(order.labels)
    sentence_count = len(base) + len(labels)
    test = read(order.test)
    # No label may be held out. A model that continues is only scored on its dev set, so `test` can serve.
    if labels and not dev:
        base, dev = (base, test) if recipe.init else hold_out(base, recipe.seed)
    train(Corpus(base + labels, dev or None, files("raw"), files("words")), recipe, Path(order.out), report)
    if not order.rival:
        return Outcome(sentence_count)
    return Outcome(
        sentence_count, *(evaluate(Segmenter.load(model), test).f1 for model in (order.out, order.rival))
    )


def main() -> None:
    # Keep the pipe to the server for reports; what libraries print goes to the log.
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    logs.configure("warning")
    threading.Thread(target=_exit_with_server, daemon=True).start()

    def send(kind: str, fields: dict[str, Any]) -> None:
        print(json.dumps([kind, fields], default=float), file=reports, flush=True)

    try:
        outcome = carry_out(Order(**json.loads(sys.argv[1])), lambda step: send("progress", step._asdict()))
        send("outcome", outcome._asdict())
    except Exception as error:
        logging.getLogger("weiseg.trainer").exception("training failed")
        shown = public_error(error)
        send("error", {"name": type(shown).__name__, "message": str(shown)})


def _exit_with_server() -> None:
    os.read(0, 1)  # The server writes nothing, so this returns when it is gone.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
