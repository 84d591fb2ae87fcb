import asyncio
import gzip
import json

import pytest

from tests.support.corpus import example_sentences, write_gold
from tests.support.processes import eventually, is_running, run_weiseg
from weiseg import Segmenter
from weiseg.client.trainer import AsyncTrainerClient
from weiseg.errors import (
    DamagedBundleError,
    InvalidInputError,
    LimitExceededError,
    NotFoundError,
    OverloadedError,
    PreconditionError,
)
from weiseg.model.bundle import Bundle
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.trainer import check_succeeded

ENDLESS = pb.Recipe(epoch_count=10_000, preset="zheng2017")
GOLD_CHUNK = pb.CorpusChunk(role=pb.CorpusChunk.ROLE_GOLD, text="今天 下雨\n")


def stored(server):
    """Every file and folder of the store."""
    return sorted((server.data_dir / "trainer").rglob("*"))


def test_training_from_the_command_line(server, trainer, tmp_path):
    plain = write_gold(tmp_path / "plain", example_sentences("life", 40), encoding="gb18030")
    gold = tmp_path / "生活.txt.gz"
    gold.write_bytes(gzip.compress(plain.read_bytes()))
    result = run_weiseg(
        *("train", gold, "--preset", "crf", "--encoding", "gb18030", "--out", tmp_path / "model"),
        *("--server", server.address, "--promote", "trial"),
    )
    assert result.returncode == 0 and "crf: iteration" in result.stderr, result.stderr
    model = Segmenter.load(tmp_path / "model")
    job = check_succeeded(trainer.list_jobs().jobs[-1])
    assert (job.model_id, job.promoted) == (model.bundle.id, True)
    assert next(trainer.watch_model("trial")).model_id == model.bundle.id
    listing = run_weiseg("models", "list", "--server", server.address).stdout
    assert any(line.startswith(model.bundle.id) and line.endswith("trial") for line in listing.splitlines())
    assert not any((server.data_dir / "trainer" / "scratch").iterdir())


def test_jobs_queue_up_to_the_limit_and_can_be_cancelled(server, trainer, gold):
    before = stored(server)
    running, queued = (trainer.train([gold], recipe=ENDLESS).job for _ in range(2))
    with pytest.raises(OverloadedError, match="--max-queued-jobs"):
        trainer.train([gold], recipe=ENDLESS)
    updates = trainer.watch_job(running.id)
    assert next(updates).job.state == pb.Job.STATE_RUNNING
    child = server.child_of(running.id)
    assert trainer.list_jobs().jobs[-1].state == pb.Job.STATE_QUEUED
    repeat = [pb.TrainRequest(request_id=running.id, chunk=GOLD_CHUNK, last=True)]
    assert trainer.call("Train", repeat).job.id == running.id

    for job in (queued, running, running):
        assert trainer.cancel_job(job.id).job.state == pb.Job.STATE_CANCELLED
    assert list(updates)[-1].job.state == pb.Job.STATE_CANCELLED
    assert stored(server) == before and not is_running(child)


def test_promotion_rollback_and_deletion(trainer, library, small_bundle):
    first, second = (trainer.upload_model(bundle).model.id for bundle in (library.bundle, small_bundle))
    served = trainer.watch_model("history")
    assert next(served).model_id == ""
    for model_id in (first, second, second):
        channel = trainer.promote(model_id, "history").channel
    assert channel.model_ids == [first, second] and second in (reply.model_id for reply in served)
    with pytest.raises(PreconditionError, match="serves"):
        trainer.delete_model(second)

    request = pb.RollbackModelRequest(channel="history", request_id="once")
    assert [trainer.call("RollbackModel", request).channel.model_ids for _ in range(2)] == [[first]] * 2
    trainer.delete_model(second)
    assert second not in [model.id for model in trainer.list_models().models]
    assert trainer.rollback("history").channel.model_ids == []
    assert "" in (reply.model_id for reply in served)
    with pytest.raises(PreconditionError, match="no promotion left"):
        trainer.rollback("history")


def test_the_asyncio_client(server, tmp_path):
    async def round_trip():
        async with AsyncTrainerClient(server.address) as trainer:
            with pytest.raises(InvalidInputError, match="cannot read"):
                await trainer.train([tmp_path / "absent.txt"])
            model = (await trainer.upload_model(Bundle.open("zh"))).model
            await trainer.backup(tmp_path / "backup")
            return await trainer.download_model(model.id, tmp_path / "copy")

    copy = asyncio.run(round_trip())
    assert copy.id == Bundle.open("zh").id == Bundle.open(tmp_path / "backup" / "models" / copy.id).id


def upload(method, request_type, name, data=b""):
    return lambda trainer, _: trainer.call(
        method, [request_type(chunk={"name": name, "data": data}, last=True)]
    )


def train_on(content, **recipe):
    def call(trainer, folder):
        (folder / "gold.txt").write_bytes(content)
        trainer.train([folder / "gold.txt"], recipe=pb.Recipe(**recipe))

    return call


def oversized(trainer, _):
    chunk = pb.FileChunk(name="big", data=bytes(1 << 20))
    trainer.call("UploadModel", [pb.UploadModelRequest(chunk=chunk)] * 65)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (train_on(b""), InvalidInputError, "^gold-000-gold.txt is empty"),
        (train_on("今天 下雨\n".encode("gbk") * 9), InvalidInputError, "gold.txt is not UTF-8.*--encoding"),
        (train_on(b"a b", preset="huge"), InvalidInputError, "preset"),
        (train_on(b"a b", epoch_count=0), InvalidInputError, "epochs"),
        (train_on(b"a b", init="/etc"), InvalidInputError, "model id"),
        (train_on(b"a b", init="weiseg"), NotFoundError, "no model"),
        (lambda t, _: t.train([]), InvalidInputError, "no gold"),
        (lambda t, _: t.call("Train", [pb.TrainRequest(chunk=GOLD_CHUNK)]), InvalidInputError, "`last`"),
        (
            upload("UploadModel", pb.UploadModelRequest, "../catalog.json"),
            InvalidInputError,
            "name of a file",
        ),
        (upload("UploadModel", pb.UploadModelRequest, "/outside"), InvalidInputError, "name of a file"),
        (
            upload("UploadModel", pb.UploadModelRequest, "manifest.json", b"{}"),
            DamagedBundleError,
            "manifest",
        ),
        (oversized, LimitExceededError, "--max-upload-mib"),
        (lambda t, _: t.put_dictionary("../up", ["好"]), InvalidInputError, "name"),
        (lambda t, _: t.put_dictionary("long", ["好" * 101]), LimitExceededError, "100 characters"),
        (lambda t, _: t.delete_dictionary("absent"), NotFoundError, "absent"),
        (lambda t, _: t.promote("0123456789ab"), NotFoundError, "0123456789ab"),
        (lambda t, f: t.download_model("..", f / "copy"), InvalidInputError, "model id"),
        (lambda t, _: t.rollback("never"), NotFoundError, "never"),
        (lambda t, _: list(t.watch_job("absent")), NotFoundError, "absent"),
        (lambda t, _: t.retrain(), PreconditionError, "--selector"),
        (lambda t, _: t.set_policy("default", pb.RetrainingPolicy()), InvalidInputError, "every 1 or more"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(server, trainer, tmp_path, call, error, cause):
    catalog, files = (trainer.list_models(), trainer.list_jobs()), stored(server)
    with pytest.raises(error, match=cause) as failure:
        call(trainer, tmp_path)
    assert str(server.data_dir) not in str(failure.value)
    assert (trainer.list_models(), trainer.list_jobs()) == catalog
    eventually(lambda: stored(server) == files)


def test_dictionaries_from_the_command_line(server, tmp_path):
    (tmp_path / "words.txt").write_text("云顶雾芽 5 nz\n青柠气泡\n")
    variables = {"WEISEG_SERVER": server.address}
    version = run_weiseg(
        "models", "dictionaries", "put", "drinks", tmp_path / "words.txt", env=variables
    ).stdout
    listing = json.loads(run_weiseg("models", "dictionaries", "list", "--json", env=variables).stdout)
    assert {"name": "drinks", "version": version.strip(), "entry_count": 2} in listing["dictionaries"]
    result = run_weiseg("models", "promote", "absent", env=variables)
    assert (result.returncode, result.stderr) == (2, "Error: the trainer has no model absent\n")


def test_a_second_trainer_cannot_share_the_store(server):
    result = run_weiseg("serve", "trainer", "--port", 0, "--data-dir", server.data_dir)
    assert result.returncode == 1 and "another trainer" in result.stderr
