import asyncio
import gzip
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.support.corpus import BUNDLE_FORMAT_1, example_sentences, write_gold
from tests.support.processes import eventually, is_running, run_weiseg
from weiseg import Entry, Segmenter
from weiseg.client.trainer import AsyncTrainerClient
from weiseg.errors import (
    DamagedBundleError,
    InvalidInputError,
    LimitExceededError,
    NotFoundError,
    OverloadedError,
    PreconditionError,
)
from weiseg.model.bundle import Bundle, pack_arrays, write_bundle
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.trainer import check_succeeded
from weiseg_trainer.dictionaries import Dictionaries, Size
from weiseg_trainer.store import Store

ENDLESS = pb.Recipe(epoch_count=10_000, preset="zheng2017")
GOLD_CHUNK = pb.CorpusChunk(role=pb.CorpusChunk.ROLE_GOLD, text="今天 下雨\n")


def has_scratch(server):
    return any((server.data_dir / "trainer" / "scratch").iterdir())


def stored(server):
    """Every file and folder of the store but for scratch, which a dropped upload leaves in its own time."""
    parts = [path for path in (server.data_dir / "trainer").iterdir() if path.name != "scratch"]
    return sorted([*parts, *(path for part in parts for path in part.rglob("*"))])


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
    assert not has_scratch(server)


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
    assert stored(server) == before and not has_scratch(server) and not is_running(child)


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


def variant(bundle, folder, **parts):
    """Another model with the same files, but for `parts`."""
    return write_bundle(folder, replace(bundle.manifest, credits=[folder.name]), {**bundle.contents, **parts})


def test_shipped_models_are_listed_and_promoted_by_name(server, trainer, library):
    listing = trainer.list_models()
    assert [model.name for model in listing.shipped_models] == ["zh", "zh-fast"]
    assert listing.default_model_id == listing.shipped_models[0].id == library.bundle.id
    fast = listing.shipped_models[1].id
    assert trainer.promote("zh-fast", "by-name").channel.model_ids == [fast]
    rows = [
        line.split() for line in run_weiseg("models", "list", "--server", server.address).stdout.splitlines()
    ]
    first_served_on = {row[1]: row[row.index("-", 3) + 1] for row in rows if row[1].startswith("zh")}
    assert first_served_on["zh"].startswith("default") and first_served_on["zh-fast"] == "by-name"


def test_pins_are_limited_and_protect_their_models(server, trainer, small_bundle, tmp_path):
    ids = [trainer.upload_model(variant(small_bundle, tmp_path / name)).model.id for name in "abcde"]
    assert run_weiseg("models", "pin", ids[0], "--server", server.address).stdout == f"{ids[0]}\n"
    for model_id in ids[:4]:
        trainer.pin(model_id)
    with pytest.raises(LimitExceededError, match="pinned models: 5, and the limit is 4"):
        trainer.pin(ids[4])
    with pytest.raises(PreconditionError, match="pinned"):
        trainer.delete_model(ids[0])
    assert next(trainer.watch_model("any")).pinned_model_ids == ids[:4]
    assert [len(trainer.release(model_id).pinned_model_ids) for model_id in ids] == [3, 2, 1, 0, 0]

    copies = [server.data_dir / "trainer" / "models" / model_id / "tables.npz" for model_id in ids]
    assert len({path.stat().st_ino for path in copies}) == 1, "equal parts are stored once"
    trainer.delete_model(ids[0])
    trainer.download_model(ids[1], tmp_path / "copy")


def test_a_channel_keeps_its_language(trainer, small_bundle, gold, tmp_path):
    manifest = replace(small_bundle.manifest, language="vi")
    vi = trainer.upload_model(write_bundle(tmp_path / "vi", manifest, small_bundle.contents)).model.id
    trainer.promote(trainer.upload_model(small_bundle).model.id, "chinese")
    for channel in ("default", "chinese"):
        with pytest.raises(PreconditionError, match=f"for vi, but the channel {channel} serves zh"):
            trainer.promote(vi, channel)
        with pytest.raises(PreconditionError, match="serves zh"):
            trainer.train([gold], recipe=pb.Recipe(language="vi"), promote_channel=channel)
    assert trainer.promote(vi, "unused").channel.model_ids == [vi]
    assert trainer.promote(vi, "chinese", change_language=True).channel.model_ids[-1] == vi


def test_an_upload_with_a_weight_that_is_not_finite_is_refused(server, trainer, tmp_path):
    bundle, before = Bundle.open(BUNDLE_FORMAT_1), trainer.list_models()
    for part in ("crf", "rows"):
        arrays = bundle.arrays(part)
        next(array for array in arrays.values() if array.dtype.kind == "f" and array.size).flat[-1] = np.inf
        with pytest.raises(DamagedBundleError) as failure:
            trainer.upload_model(variant(bundle, tmp_path / part, **{part: pack_arrays(arrays)}))
        assert str(server.data_dir) not in str(failure.value)
    for part in ("crf", "vocabulary"):
        with pytest.raises(DamagedBundleError):
            trainer.upload_model(variant(bundle, tmp_path / f"cut-{part}", **{part: b"PK"}))
    assert trainer.list_models() == before


def test_a_diff_of_the_callers_texts_needs_no_pool(server, trainer, library, small_bundle):
    texts = ["好", *(sentence.text for sentence in example_sentences("life", 20))]
    small, model_id = Segmenter(small_bundle), trainer.upload_model(small_bundle).model.id
    changed = [row for row, text in enumerate(texts) if small.cut(text) != library.cut(text)]
    reply = trainer.diff("zh", model_id, texts=texts, top=2)
    assert reply.changed_indexes == changed and len(reply.diff.changes) == 2
    command = ("diff", "zh", model_id, "-", "--changed", "--server", server.address)
    assert run_weiseg(*command, stdin="\n".join(texts)).stdout.split() == [str(row + 1) for row in changed]


def entries_of(trainer, version):
    content = b"".join(reply.chunk.data for reply in trainer.download_dictionary(version))
    return pb.DictionaryFile.FromString(content).entries


def test_updates_to_a_dictionary_made_at_once_all_count(trainer):
    words = [f"新词{number}" for number in range(20)]
    trainer.put_dictionary("shared", ["旧词", Entry("云顶雾芽", 5)])
    with ThreadPoolExecutor(8) as people:
        list(people.map(lambda word: trainer.update_dictionary("shared", add=[word]), words))
    request = pb.UpdateDictionaryRequest(name="shared", add_entries=[{"word": "云顶雾芽"}], preview=True)
    assert trainer.call("UpdateDictionary", request).replaced_entries[0].frequency == 5
    first, again = (trainer.update_dictionary("shared", add=["云顶雾芽"], remove=["旧词"]) for _ in range(2))
    assert first.replaced_entries[0].frequency == 5 and first.dictionary == again.dictionary
    stored_words = [entry.word for entry in entries_of(trainer, again.dictionary.version)]
    assert sorted(stored_words) == sorted([*words, "云顶雾芽"])
    trainer.delete_dictionary("shared")


def test_all_dictionaries_share_one_limit(tmp_path, monkeypatch):
    async def update(dictionaries, name, **changes):
        return await dictionaries.update(pb.UpdateDictionaryRequest(name=name, **changes))

    async def fill():
        store = Store(tmp_path)
        await update(
            Dictionaries(store), "a", add_entries=[{"word": "甲乙"}, {"word": "丙丁"}, {"word": "戊己"}]
        )
        monkeypatch.setattr("weiseg_trainer.dictionaries.MAX_SIZE", Size(entries=9, characters=3))
        dictionaries = Dictionaries(store)
        with pytest.raises(LimitExceededError, match=r"characters.*together hold 3"):
            await update(dictionaries, "b", add_entries=[{"word": "庚"}])
        await update(dictionaries, "a", remove_words=["甲乙"])  # still over the limit, but smaller
        await update(dictionaries, "a", remove_words=["丙丁"])
        assert (await update(dictionaries, "b", add_entries=[{"word": "庚"}])).dictionary.entry_count == 1

    asyncio.run(fill())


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
    written = [tmp_path / "backup", tmp_path / "copy", *tmp_path.glob("*/**/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o700, 0o600}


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
        (lambda t, _: t.put_dictionary("one", "云顶雾芽"), InvalidInputError, "not one string"),
        (lambda t, _: t.update_dictionary("one", add="云顶雾芽"), InvalidInputError, "not one string"),
        (lambda t, _: t.update_dictionary("long", add=["好" * 101]), LimitExceededError, "100 characters"),
        (lambda t, _: t.update_dictionary("absent", remove=["好"]), NotFoundError, "absent"),
        (lambda t, _: t.pin("0123456789ab"), NotFoundError, "0123456789ab"),
        (lambda t, _: t.diff("zh", "/etc", texts=["好"]), InvalidInputError, "new model"),
        (lambda t, _: t.diff("zh", "zh", texts=["好"] * 10_001), LimitExceededError, "texts"),
        (lambda t, _: t.diff("zh", "zh"), PreconditionError, "--selector"),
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
    eventually(lambda: not has_scratch(server))
    assert stored(server) == files


def test_dictionaries_from_the_command_line(server, tmp_path):
    (tmp_path / "words.txt").write_text("云顶雾芽 5 nz\n青柠气泡\n")
    variables = {"WEISEG_SERVER": server.address}
    version = run_weiseg(
        "models", "dictionaries", "put", "drinks", tmp_path / "words.txt", env=variables
    ).stdout
    listing = json.loads(run_weiseg("models", "dictionaries", "list", "--json", env=variables).stdout)
    assert {"name": "drinks", "version": version.strip(), "entry_count": 2} in listing["dictionaries"]
    removed, added = (
        run_weiseg("models", "dictionaries", *change, env=variables).stdout
        for change in (("remove", "drinks", "青柠气泡"), ("add", "drinks", tmp_path / "words.txt"))
    )
    assert removed and removed != version == added
    result = run_weiseg("models", "promote", "absent", env=variables)
    assert (result.returncode, result.stderr) == (2, "Error: the trainer has no model absent\n")


def test_a_second_trainer_cannot_share_the_store(server):
    result = run_weiseg("serve", "trainer", "--port", 0, "--data-dir", server.data_dir)
    assert result.returncode == 1 and "another trainer" in result.stderr
