"""A request that names its model gets that model, whatever is promoted."""

import signal
from dataclasses import replace

import pytest

from tests.support.processes import Server, eventually
from weiseg import Segmenter
from weiseg.client.segmenter import SegmenterClient, words_of
from weiseg.client.trainer import TrainerClient
from weiseg.errors import InvalidInputError, NotFoundError, UnavailableError
from weiseg.model.bundle import write_bundle

TEXTS = ["周末的地铁站里挤满了去看演唱会的年轻人"]


def test_shipped_models_answer_by_name_or_id(client):
    fast = Segmenter.load("zh-fast")
    for model in ("zh-fast", fast.bundle.id):
        reply = client.segment(TEXTS, model=model)
        assert (reply.model_id, words_of(reply)) == (fast.bundle.id, fast.cut_batch(TEXTS))
        assert client.get_model(model).preset == fast.bundle.manifest.preset
    with pytest.raises(NotFoundError, match="weiseg models pin"):
        client.cut("好", model="0123456789ab")
    with pytest.raises(InvalidInputError):
        client.cut("好", model="../zh")


def test_a_pin_and_a_dictionary_can_be_used_at_once(start, small_bundle):
    trainer = start(Server, "trainer")
    replica = start(Server, "segmenter", "--trainer", trainer.address)
    with TrainerClient(trainer.address) as store, SegmenterClient(replica.address) as client:
        stored = store.upload_model(small_bundle).model.id
        with pytest.raises(NotFoundError, match="no model"):
            client.cut("好", model=stored)
        store.pin(stored)
        assert client.segment(TEXTS, model=stored).model_id == stored
        store.put_dictionary("many", [*map("词{}".format, range(20_000)), "云顶雾芽"])
        assert client.cut("云顶雾芽", dictionaries=["many"]) == ["云顶雾芽"]
        eventually(lambda: trainer.metric("weiseg_calls_in_flight") == 2)  # the replica's two watches

        trainer.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(NotFoundError, match="no dictionary absent"):
                client.cut("好", dictionaries=["absent"])
        finally:
            trainer.process.send_signal(signal.SIGCONT)


def test_a_pin_outlives_a_promotion_and_a_restart_until_it_is_released(
    start, library, small_bundle, tmp_path
):
    old = small_bundle.id
    newer = write_bundle(tmp_path, replace(small_bundle.manifest, credits=["newer"]), small_bundle.contents)
    trainer = start(Server, "trainer")
    replica = start(Server, "segmenter", "--trainer", trainer.address)
    with TrainerClient(trainer.address) as store, SegmenterClient(replica.address) as client:
        store.promote(store.upload_model(small_bundle).model.id)
        store.pin(old)
        store.put_dictionary("places", ["地铁站"])
        eventually(lambda: client.get_model().pinned_model_ids == [old])
        store.promote(store.upload_model(newer).model.id)
        # Every call during the swap names the pinned model, and none fails.
        eventually(lambda: client.cut("好", model=old) and client.get_model().model_id == newer.id)
        assert client.segment(TEXTS, model="zh").model_id == library.bundle.id
        eventually(lambda: (replica.data_dir / "cache" / "channels" / "default").read_text() == newer.id)

        trainer.kill()
        replica.kill()
        replica.start()
        reply = client.segment(TEXTS, model=old, dictionaries=["places"])
        assert (reply.model_id, client.get_model().model_id) == (old, newer.id)
        with pytest.raises(UnavailableError, match="not yet caught up"):
            list(client.segment_stream([TEXTS], dictionaries=["newer"]))
        cache = replica.data_dir / "cache"
        assert not [path for path in (cache, *cache.glob("dictionaries/*")) if path.stat().st_mode & 0o077]

        trainer.start()
        store.release(old)
        eventually(lambda: not client.get_model().pinned_model_ids)
        with pytest.raises((NotFoundError, UnavailableError), match="no model"):
            client.cut("好", model=old)
