"""The three services as three processes, with a real Redis and a token: Algorithm 2 from end to end.

Each test has a channel of its own.
"""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.corpus import BUNDLE_FORMAT_1, Person, example_sentences
from tests.support.disk import contents
from tests.support.encoders import write_tiny_encoder
from tests.support.processes import Server, eventually, free_port, run_weiseg
from weiseg import Segmenter
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError, NotFoundError, PermissionDeniedError, PreconditionError
from weiseg.evaluation import evaluate
from weiseg.model.bundle import Bundle, pack_arrays, write_bundle
from weiseg.model.vocabulary import fingerprints
from weiseg.selection.items import Post
from weiseg.selection.settings import Settings
from weiseg.v1 import selector_pb2
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.selector import annotation_message
from weiseg.wire.trainer import check_succeeded
from weiseg_trainer.evidence import crf_loss
from weiseg_trainer.promotion import MAX_CRF_LOSS

TOKEN, LABEL_TOKEN = "loop-token", "label-token"


class Suite(NamedTuple):
    segmenter: SegmenterClient
    selector: SelectorClient
    trainer: TrainerClient
    trainer_server: Server

    def run(self, *arguments, token=TOKEN, stdin=None):
        variables = {"WEISEG_SERVER": self.trainer_server.address, "WEISEG_TOKEN": token}
        result = run_weiseg(*arguments, env=variables, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def pool(self, name, channel=None, *, posts=(), labels=(), test=()):
        self.selector.create_pool(name, Settings(channel=channel or name))
        list(self.selector.ingest(posts, name))
        messages = [*map(annotation_message, labels), *(annotation_message(item, test=True) for item in test)]
        if messages:
            self.selector.submit(messages, name, allow_new=True)

    def finish(self, job):
        updates = [update.job for update in self.trainer.watch_job(job.id)]
        totals = [update.total_fraction for update in updates]
        assert totals == sorted(totals)
        return check_succeeded(updates[-1])

    def round(self, pool):
        return self.finish(self.trainer.retrain(pool).job).round

    def load(self, model_id, folder):
        return Segmenter(self.trainer.download_model(model_id, folder / model_id))

    def trainer_files_with(self, text):
        """The trainer's files that have the text, as UTF-8, UTF-32 or escaped JSON."""
        spellings = text.encode(), text.encode("utf-32-le"), json.dumps(text)[1:-1].encode()
        files = contents(self.trainer_server.folder)
        return [path for path, content in files.items() if any(map(content.__contains__, spellings))]


@pytest.fixture(scope="module")
def suite(tmp_path_factory, redis_server, small_bundle):
    folder, port = tmp_path_factory.mktemp("suite"), free_port()
    variables = {"WEISEG_TOKEN": TOKEN, "WEISEG_LABEL_TOKEN": LABEL_TOKEN}
    options = {"env": variables | {"WEISEG_MODEL": str(small_bundle.folder)}, "wait": False}
    following = ("--trainer", f"127.0.0.1:{port}")
    with Server(
        folder / "selector", "selector", "--redis", f"{redis_server.url}/7", *following, **options
    ) as selector:
        fetching = (
            "--selector",
            selector.wait().address,
            "--policy-interval",
            0.1,
            "--teacher",
            folder / "encoder",
        )
        with (
            Server(folder / "trainer", "trainer", *fetching, port=port, **options) as trainer,
            Server(
                folder / "segmenter", "segmenter", *following, "--channel", "loop", **options
            ) as segmenter,
            SegmenterClient(segmenter.wait().address, token=TOKEN) as segmenter_client,
            SelectorClient(selector.address, token=TOKEN) as selector_client,
            TrainerClient(trainer.wait().address, token=TOKEN) as trainer_client,
        ):
            yield Suite(segmenter_client, selector_client, trainer_client, trainer)
            assert [server.stop() for server in (segmenter, selector, trainer)] == [0, 0, 0]


def labels(*spellings):
    return [Sentence.from_words(spelling.split()) for spelling in spellings]


def texts(topic, count):
    return [sentence.text for sentence in example_sentences(topic, count)]


def knows(model, word):
    return np.isin(fingerprints([word]), model.bundle.arrays("vocabulary")["keys"]).item()


def test_select_correct_retrain_promote_forget_and_roll_back(suite, gold, tmp_path):
    segmenter, selector, trainer, _ = suite
    base = suite.finish(trainer.train([gold], recipe=pb.Recipe(preset="crf"), promote_channel="loop").job)
    suite.pool("loop")

    def serves(model_id):
        return segmenter.get_model().model_id == selector.get_pool("loop").pool.model_id == model_id

    eventually(lambda: serves(base.model_id))
    with pytest.raises(PreconditionError, match="no labels"):
        trainer.retrain("loop")
    person = Person(example_sentences("life", 200) + example_sentences("chat", 200))
    list(selector.ingest(person.posts, "loop"))
    person.correct(selector, 100, "loop")
    test = person.correct(selector, 40, "loop", test=True)
    private = labels(*(f"砗磲髻 说 第{number}遍" for number in "一二三四五"))
    messages = [annotation_message(label, post={"id": "private", "text": label.text}) for label in private]
    selector.submit(messages, "loop", allow_new=True)

    trainer.set_policy("loop", pb.RetrainingPolicy(every_label_count=100, target_sentence_count=120))
    first = suite.finish(eventually(lambda: (curve := trainer.learning_curve("loop")).job.id and curve.job))
    curve = trainer.learning_curve("loop")
    (point,) = curve.rounds
    assert (point.label_count, point.sentence_count, point.test_label_count) == (105, 145, len(test))
    assert point.decision == pb.DECISION_PROMOTED_GAIN and "gain beyond noise" in first.message
    assert point.candidate_f1 > point.current_f1 == point.base_f1
    assert curve.served_model.id == first.model_id and "120 sentences" in curve.stop_reason
    eventually(lambda: serves(first.model_id))

    # The words and examples of a round come from the pool, so a forgotten post leaves them.
    def shown():
        diff = trainer.diff(base.model_id, first.model_id, "loop", top=1000).diff
        return diff, [word for change in diff.changes for word in change.new_words]

    diff, words = shown()
    assert (diff.changed_post_count, diff.test) == (point.diff.changed_post_count, point.diff.test)
    assert "砗磲髻" in words
    selector.delete_posts(["private"], "loop")
    assert "砗磲髻" not in shown()[1]
    assert not any(map(suite.trainer_files_with, ["砗磲髻说", person.posts[0].text[:8], test[0].text]))
    # A model lists the single words that it learned, until it is deleted.
    assert [path.parts[-2:] for path in suite.trainer_files_with("砗磲髻")] == [
        (first.model_id, "words.json")
    ]

    # The labels still show a gain over the base, but a person has refused a model much like the next one.
    assert base.model_id in suite.run("models", "rollback", "--channel", "loop")
    eventually(lambda: serves(base.model_id))
    job = trainer.retrain("loop").job
    assert trainer.retrain("loop").job.id == job.id
    with pytest.raises(PreconditionError, match="other options"):
        trainer.retrain("loop", promote=False)
    second = suite.finish(job).round
    assert second.decision == pb.DECISION_HELD_AFTER_ROLLBACK and second.diff.test.gain.low > 0
    assert [knows(suite.load(item.model_id, tmp_path), "砗磲髻") for item in (first, second)] == [True, False]
    assert "held: after rollback" in suite.run("models", "curve", "--pool", "loop")
    trainer.delete_model(first.model_id)
    assert not suite.trainer_files_with("砗磲髻")

    selector.delete_pool("loop", force=True)
    suite.pool("loop")
    curve = trainer.learning_curve("loop")
    assert not (curve.rounds or curve.HasField("policy") or curve.HasField("job"))


def test_a_tie_on_one_test_label_does_not_promote_a_worse_model(suite, tmp_path):
    suite.trainer.promote("zh", "spoilt")
    spoilt = labels(*(" ".join(sentence.text) for sentence in example_sentences("chat", 60)))
    suite.pool("spoilt", posts=texts("life", 100), labels=spoilt, test=labels("好 ， 走 吧 ！"))
    point, gold = suite.round("spoilt"), example_sentences("news", 100)
    assert evaluate(suite.load(point.model_id, tmp_path), gold).f1 < evaluate(Segmenter.load(), gold).f1 - 2
    assert point.candidate_f1 == point.current_f1
    assert point.decision == pb.DECISION_HELD_DEV_LOSS and "1 test label cannot tell" in point.reason
    assert suite.trainer.learning_curve("spoilt").served_model.name == "zh"


def test_a_round_from_zh_learns_from_the_whole_channel_and_keeps_the_rules(suite, library, tmp_path):
    suite.trainer.promote("zh", "shared")
    handles = [
        Sentence(f"@{name} 好[哈哈]", ((0, 1), (1, 3), (4, 5), (5, 6), (6, 8), (8, 9)))
        for name in ("小鹿", "阿福", "大熊")
    ]
    tea = labels("新 到 的 云顶雾芽 很 香", "云顶雾芽 是 绿茶")
    drinks = labels("来 一 杯 青柠气泡", "青柠气泡 真 好喝", "买 了 青柠气泡", "青柠气泡 卖 完 了")
    shop = labels("山海茶铺 开业 了", "去 山海茶铺 看看", "山海茶铺 在 哪儿", "路过 山海茶铺")
    posts = [Post("今天又去喝了云顶雾芽，真不错", "tea")]
    suite.pool("teas", "shared", posts=[*posts, *map(Post, texts("life", 100))], labels=tea + handles)
    suite.pool("drinks", "shared", labels=drinks + shop)
    answer = selector_pb2.WordAnswer(word="松间明月", verdict=selector_pb2.WORD_VERDICT_WORD)
    suite.selector.answer_words([answer], "drinks")

    shown = suite.run("models", "retrain", "--pool", "teas", "--no-promote")
    (point,) = suite.trainer.learning_curve("drinks").rounds
    assert (point.pools, point.label_count, point.word_count) == (["drinks", "teas"], 13, 1)
    assert point.decision == pb.DECISION_HELD_ON_REQUEST and not point.promoted
    assert "-> 云顶雾芽" in shown and "又去喝了[云顶雾芽]，真不错  (tea)" in shown, shown
    assert "it would have been promoted" in shown and "comes out as @小鹿  (a rule decides this)" in shown

    model, text = suite.load(point.model_id, tmp_path), "@小猫 朋友送了云顶雾芽、青柠气泡和松间明月[笑cry]"
    new_words = {"云顶雾芽", "青柠气泡", "松间明月"}
    assert not new_words & set(library.cut(text))
    assert new_words | {"@小猫", "[笑cry]"} <= set(model.cut(text))
    assert model.rules == library.rules


def test_a_round_from_an_uploaded_model_keeps_its_crf_and_needs_no_test_label(suite, tmp_path):
    uploaded = Segmenter.load(BUNDLE_FORMAT_1)
    suite.trainer.promote(suite.trainer.upload_model(uploaded.bundle).model.id, "uploaded")
    suite.pool("uploaded", posts=texts("life", 100), labels=labels("砗磲髻氅"))
    point = suite.round("uploaded")
    assert point.decision == pb.DECISION_PROMOTED_LEARNED and "nothing points to harm" in point.reason
    assert crf_loss(uploaded, suite.load(point.model_id, tmp_path), texts("news", 100)) < 0.5
    assert suite.trainer_server.metric("weiseg_trainer_rounds_total", decision="promoted_learned") >= 1


def test_a_round_that_only_unlearns_is_promoted(suite, library, tmp_path):
    suite.trainer.promote("zh", "undone")
    taught = labels("云顶雾芽 是 绿茶", "路过 山海茶铺", "大家 都 很 开 心")
    suite.pool("undone", posts=texts("life", 100), labels=taught)
    assert suite.round("undone").decision == pb.DECISION_PROMOTED_LEARNED
    assert suite.round("undone").decision == pb.DECISION_HELD_NOTHING_NEW

    # Another channel's pools never held these labels, so its round has nothing to unlearn.
    suite.trainer.promote(suite.trainer.learning_curve("undone").served_model.id, "borrowed")
    suite.pool("borrowed", posts=texts("life", 100), labels=labels("今天 天气 很 好"))
    assert suite.round("borrowed").decision == pb.DECISION_HELD_NOTHING_NEW

    # A label that teaches nothing takes the undone one's place, so their number does not tell.
    suite.selector.undo(suite.selector.get_sample(text="大家都很开心", pool="undone").sample.id, "undone")
    suite.selector.submit(list(map(annotation_message, labels("今天 天气 很 好"))), "undone", allow_new=True)
    assert suite.round("undone").decision == pb.DECISION_PROMOTED_UNLEARNED

    suite.selector.delete_posts(pool="undone", texts="山海茶铺")
    point = suite.round("undone")
    assert point.decision == pb.DECISION_PROMOTED_UNLEARNED
    assert suite.trainer.learning_curve("undone").served_model.id == point.model_id
    model = suite.load(point.model_id, tmp_path)
    assert model.cut("云顶雾芽") == ["云顶雾芽"]
    assert model.cut("山海茶铺很开心") == library.cut("山海茶铺很开心") == ["山海", "茶铺", "很", "开心"]

    suite.selector.delete_pool("undone", force=True)
    suite.pool("undone", posts=texts("life", 100), labels=labels("今天 天气 很 好"))
    assert suite.round("undone").decision == pb.DECISION_PROMOTED_UNLEARNED


def test_a_teacher_reads_the_pools_posts_and_leaves_none_behind(suite):
    posts = texts("sport", 30)
    write_tiny_encoder(suite.trainer_server.folder.parent / "encoder", posts)
    suite.trainer.promote(suite.trainer.upload_model(Bundle.open(BUNDLE_FORMAT_1)).model.id, "taught")
    suite.pool("taught", posts=posts, labels=example_sentences("chat", 5))
    updates = [
        update.job for update in suite.trainer.watch_job(suite.trainer.retrain("taught", teacher=True).job.id)
    ]
    assert check_succeeded(updates[-1]).round.teacher and "teacher" in {job.stage for job in updates}
    assert not any(suite.trainer_files_with(post[:8]) for post in posts)
    assert not any((suite.trainer_server.data_dir / "trainer" / "scratch").iterdir())


def test_a_spoilt_crf_is_noticed(library, tmp_path):
    bundle = Bundle.open("zh")
    arrays = {
        name: array * 0 if array.dtype.kind == "f" else array for name, array in bundle.arrays("crf").items()
    }
    spoilt = Segmenter(
        write_bundle(tmp_path, bundle.manifest, {**bundle.contents, "crf": pack_arrays(arrays)})
    )
    assert crf_loss(library, spoilt, texts("news", 100)) > MAX_CRF_LOSS


def test_a_labeller_judges_blind_and_the_answers_outlive_a_restart(suite, library, small_bundle):
    suite.pool("blind", posts=texts("life", 60))
    with TrainerClient(suite.trainer_server.address, token=LABEL_TOKEN) as labeller:
        with pytest.raises(PermissionDeniedError):
            labeller.retrain("blind")
        asked = pb.Comparison(old_model=small_bundle.id, new_model="zh", pool="blind")
        with pytest.raises(NotFoundError, match="no questions were drawn"):
            labeller.answer_blind_questions(asked, [])
        draw = labeller.draw_blind_questions(pb.Comparison(new_model="zh", pool="blind"), 20)
        assert (draw.comparison.old_model, draw.comparison.new_model) == (small_bundle.id, library.bundle.id)

        def for_zh(question):
            whole = next(
                text
                for text in texts("life", 60)
                if "".join([question.excerpt.before, *question.first_words, question.excerpt.after]) in text
            )
            start = whole.index(question.excerpt.before + "".join(question.first_words)) + len(
                question.excerpt.before
            )
            is_first = any(token[:2] == (question.first_words[0], start) for token in library.tokenize(whole))
            return pb.BlindAnswer(
                question_id=question.id, choice="CHOICE_FIRST" if is_first else "CHOICE_SECOND"
            )

        answers = list(map(for_zh, draw.questions))
        with pytest.raises(InvalidInputError, match="id that it was drawn with"):
            labeller.answer_blind_questions(asked, [answers[0], pb.BlindAnswer(question_id="x", choice=1)])
        assert not labeller.blind_estimate(asked).HasField("gain")
        taken_back = pb.BlindAnswer(question_id=answers[0].question_id)
        assert labeller.answer_blind_questions(asked, [*answers, taken_back]).answer_count == 19

    suite.trainer_server.kill()
    suite.trainer_server.start()
    shown = suite.run(
        "diff", small_bundle.id, "zh", "--pool", "blind", "--judge", 5, token=LABEL_TOKEN, stdin="0\n"
    )
    assert "new better 19, old better 0, tied 1" in shown
    assert suite.trainer.blind_estimate(asked).gain.low > 0


def test_a_channel_whose_pool_holds_chinese_takes_no_vietnamese_model(suite, small_bundle, tmp_path):
    suite.pool("chinese", posts=texts("life", 5))
    manifest = replace(small_bundle.manifest, language="vi")
    vi = suite.trainer.upload_model(write_bundle(tmp_path, manifest, small_bundle.contents)).model.id
    with pytest.raises(PreconditionError, match="serves zh"):
        suite.trainer.promote(vi, "chinese")
