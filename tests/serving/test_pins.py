"""A request that names its model gets that model, whatever is promoted."""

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
