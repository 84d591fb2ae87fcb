"""The child process of a job. It reads a spec from the server, and reports in JSON lines.

Training holds the GIL and much memory, so it stays out of the server, which can also kill it.
"""

import json
import logging
import os
import pickle
import sys
import threading
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from weiseg.serving import logs
from weiseg.serving.gate import public_error
from weiseg_trainer.children import kill_with_children
from weiseg_trainer.corpora import corpus_files, read_corpus
from weiseg_trainer.learning.recipe import Corpus, Recipe, Report
from weiseg_trainer.specs import RoundSpec, TrainingSpec


def run_training(spec: TrainingSpec, folder: Path, report: Report) -> None:
    from weiseg_trainer.learning.train import train

    recipe = Recipe(**spec.recipe, cache_dir=Path(spec.cache))
    gold, dev = (read_corpus(spec.corpus, role, recipe.language) for role in ("gold", "dev"))
    corpus = Corpus(gold, dev or None, corpus_files(spec.corpus, "raw"), corpus_files(spec.corpus, "words"))
    train(corpus, recipe, folder / "model", report)


def main() -> None:
    # Keep the pipe to the server for reports; what libraries print goes to the log.
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    logs.configure("warning")
    logs.request_id.set(sys.argv[2])
    # The pipe is the server's own, and keeps a round's labels out of the command line.
    spec, folder = pickle.load(sys.stdin.buffer), Path(sys.argv[1])
    threading.Thread(target=_exit_with_server, daemon=True).start()

    def send(kind: str, fields: dict[str, Any]) -> None:
        print(json.dumps([kind, fields], default=float), file=reports, flush=True)

    try:
        result = {}
        if isinstance(spec, RoundSpec):
            from weiseg_trainer.round_worker import run_round

            result = MessageToDict(run_round(spec, folder, lambda step: send("progress", step._asdict())))
        else:
            run_training(spec, folder, lambda step: send("progress", step._asdict()))
        send("result", result)
    except Exception as error:
        logging.getLogger("weiseg.trainer").exception("training failed")
        shown = public_error(error)
        send("error", {"name": type(shown).__name__, "message": str(shown)})


def _exit_with_server() -> None:
    os.read(0, 1)  # The server writes nothing after the spec, so this returns when it is gone.
    kill_with_children(os.getpid())


if __name__ == "__main__":
    main()
