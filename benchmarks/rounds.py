"""Rounds of retraining on a real server, from `zh`: how long they take, and whether they decide rightly.

Gold labels play the person. The dev set, which no round sees, tells what each model really gained.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.common import parser_for, print_table
from tests.support.corpus import Person
from tests.support.processes import Server
from weiseg import Segmenter
from weiseg.analysis.gain import Gain, compare_scores
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.files.gold import read_gold
from weiseg.selection.settings import Settings
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.trainer import check_succeeded, decision_name

CORPORA = ("nlpcc2016", "zx")
LABEL_COUNTS = (20, 500)
POSTS, QUESTIONS = 6000, 100


def blind_answer(question, sentences):
    before = question.excerpt.before
    sentence = sentences[int(question.excerpt.source_id)]
    start = sentence.text.index(before + question.first_words[0]) + len(before)
    right = [sentence.text[low:high] for low, high in sentence.spans if low >= start]
    is_cut_there = any(low == start for low, _ in sentence.spans)
    sides = {"CHOICE_FIRST": question.first_words, "CHOICE_SECOND": question.second_words}
    found = (choice for choice, words in sides.items() if is_cut_there and words == right[: len(words)])
    return pb.BlindAnswer(question_id=question.id, choice=next(found, "CHOICE_TIE"))


def interval(gain):
    return str(Gain(gain.points, gain.low, gain.high)).replace("95% interval ", "")


def rounds(server, name, train, dev):
    person, shipped, labelled = Person(train), Segmenter.load(), 0
    with SelectorClient(server.address) as selector, TrainerClient(server.address) as trainer:
        selector.create_pool(name, Settings(channel=name))
        list(selector.ingest(person.posts, name))
        for count in LABEL_COUNTS:
            person.correct(selector, count - labelled, name)
            person.correct(selector, (count - labelled) // 4, name, test=True)
            labelled, started = count, time.perf_counter()
            *_, last = trainer.watch_job(trainer.retrain(name).job.id)
            seconds, point = time.perf_counter() - started, check_succeeded(last.job).round
            if point.promoted:  # so that every row is against `zh`
                trainer.promote("zh", name)
            draw = trainer.draw_blind_questions(pb.Comparison(new_model=point.model_id, pool=name), QUESTIONS)
            trainer.answer_blind_questions(draw.comparison, [blind_answer(q, train) for q in draw.questions])
            model = Segmenter(trainer.download_model(point.model_id, server.folder / point.model_id))
            yield (
                name,
                count,
                f"{seconds:.1f}",
                decision_name(point.decision),
                interval(point.diff.test.gain),
                interval(trainer.blind_estimate(draw.comparison).gain),
                f"{compare_scores(shipped, model, dev).gain.points:+.2f}",
            )


def main():
    data, rows = parser_for(__doc__).parse_args().data, []
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "selector", "trainer") as server:
        for name in CORPORA:
            train, dev = (read_gold(data / f"research/gold/{name}/{split}.txt") for split in ("train", "dev"))
            rows += rounds(server, name, train[:POSTS], dev)
    header = ["Corpus", "Labels", "Seconds", "Decision", "Gain by test labels", "By blind answers", "On dev"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
