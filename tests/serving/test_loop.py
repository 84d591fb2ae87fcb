"""The three services as three processes, with a real Redis and a token: Algorithm 2 from end to end."""

import numpy as np
import pytest

from tests.support.corpus import Person, example_sentences
from tests.support.processes import Server, eventually, free_port, run_weiseg
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.data.sentence import Sentence
from weiseg.model.vocabulary import fingerprints
from weiseg.selection.settings import Settings
from weiseg.v1 import trainer_pb2
from weiseg.wire.selector import annotation_message, sentence_of
from weiseg.wire.trainer import check_succeeded

TOKEN = "loop-token"


@pytest.fixture(scope="module")
def suite(tmp_path_factory, redis_server, small_bundle):
    folder, port = tmp_path_factory.mktemp("suite"), free_port()
    options = {"env": {"WEISEG_TOKEN": TOKEN, "WEISEG_MODEL": str(small_bundle.folder)}, "wait": False}
    following = ("--trainer", f"127.0.0.1:{port}")
    with Server(
        folder / "selector", "selector", "--redis", f"{redis_server.url}/7", *following, **options
    ) as selector:
        fetching = ("--selector", selector.wait().address, "--policy-interval", 0.1)
        with (
            Server(folder / "trainer", "trainer", *fetching, port=port, **options) as trainer,
            Server(
                folder / "segmenter", "segmenter", *following, "--channel", "loop", **options
            ) as segmenter,
            SegmenterClient(segmenter.wait().address, token=TOKEN) as segmenter_client,
            SelectorClient(selector.address, token=TOKEN) as selector_client,
            TrainerClient(trainer.wait().address, token=TOKEN) as trainer_client,
        ):
            yield segmenter_client, selector_client, trainer_client
            assert [server.stop() for server in (segmenter, selector, trainer)] == [0, 0, 0]


def finish(trainer, job):
    return check_succeeded(list(trainer.watch_job(job.id))[-1].job)


def knows(trainer, job, word, folder):
    """Whether the word was in what a job's model has learned from."""
    vocabulary = trainer.download_model(job.model_id, folder / job.id).arrays("vocabulary")["keys"]
    return np.isin(fingerprints([word]), vocabulary).item()


def test_select_correct_retrain_promote_forget_and_roll_back(suite, gold, tmp_path):
    segmenter, selector, trainer = suite
    base = finish(
        trainer, trainer.train([gold], recipe=trainer_pb2.Recipe(preset="crf"), promote_channel="loop").job
    )
    selector.create_pool("loop", Settings(channel="loop"))
    eventually(
        lambda: segmenter.get_model().model_id == selector.get_pool("loop").pool.model_id == base.model_id
    )
    person = Person(example_sentences("life", 200) + example_sentences("chat", 200))
    list(selector.ingest(person.posts, "loop"))

    person.correct(selector, 100, "loop")
    test = person.correct(selector, 40, "loop", test=True)
    private = [Sentence.from_words(["砗磲髻", "说", f"第{number}遍"]) for number in "一二三四五"]
    labels = [annotation_message(label, post={"id": "private", "text": label.text}) for label in private]
    selector.submit(labels, "loop", allow_new=True)

    trainer.set_policy("loop", trainer_pb2.RetrainingPolicy(every_label_count=100, target_sentence_count=120))
    first = finish(
        trainer, eventually(lambda: (curve := trainer.learning_curve("loop")).job.id and curve.job)
    )
    curve = trainer.learning_curve("loop")
    (point,) = curve.rounds
    assert (point.label_count, point.sentence_count, point.test_label_count) == (105, 145, len(test))
    assert first.promoted and point.candidate_f1 > point.current_f1
    assert "120 sentences" in curve.stop_reason
    eventually(
        lambda: segmenter.get_model().model_id == selector.get_pool("loop").pool.model_id == first.model_id
    )

    # The next round has lost a post, and its other labels have been spoilt: every character is a word.
    selector.delete_posts(["private"], "loop")
    spoilt = [
        annotation_message(
            Sentence(label.text, tuple((i, i + 1) for a, b in sentence_of(label).spans for i in range(a, b))),
            sample_id=label.sample_id,
        )
        for reply in selector.export("loop", "train")
        for label in reply.annotations
    ]
    selector.submit(spoilt, "loop")
    job = trainer.retrain("loop").job
    assert trainer.retrain("loop").job.id == job.id
    second = finish(trainer, job)
    assert not second.promoted and next(trainer.watch_model("loop")).model_id == first.model_id

    assert [knows(trainer, job, "砗磲髻", tmp_path) for job in (first, second)] == [True, False]

    variables = {"WEISEG_SERVER": trainer.connection.address, "WEISEG_TOKEN": TOKEN}
    assert base.model_id in run_weiseg("models", "rollback", "--channel", "loop", env=variables).stdout
    eventually(lambda: segmenter.get_model().model_id == base.model_id)


def test_with_no_base_corpus_a_round_starts_from_the_served_model(suite, tmp_path):
    _, selector, trainer = suite
    selector.create_pool("fresh", Settings(channel="fresh"))
    sentences = example_sentences("sport", 30)
    labels = [annotation_message(sentence, test=number < 10) for number, sentence in enumerate(sentences)]
    selector.submit(labels, "fresh", allow_new=True)
    job = finish(trainer, trainer.retrain("fresh").job)
    (point,) = trainer.learning_curve("fresh").rounds
    assert job.promoted and point.candidate_f1 > point.current_f1
    assert knows(trainer, job, "茶叶", tmp_path), "only the served model has seen this word"
