"""New words of a pool, people's answers, and the dictionary that follows them."""

import pytest

from tests.selection.labels import contributions
from tests.support.corpus import example_sentences
from tests.support.processes import eventually
from weiseg.analysis.new_words import discover
from weiseg.data.entry import Entry
from weiseg.errors import ConflictError, InvalidInputError, PreconditionError
from weiseg.v1 import selector_pb2 as pb
from weiseg.v1.trainer_pb2 import DictionaryFile

COINED = ("雾桥猫", "砂糖鲸", "铁皮云")


def posts_with_new_words():
    sentences = [one.words for one in example_sentences("chat", 300) if len(one.words) > 6]
    return ["".join([*words[:3], COINED[at % 3], *words[3:]]) for at, words in enumerate(sentences[:120])]


def word(text, **fields):
    pieces = text.split("|")
    verdict = pb.WORD_VERDICT_CUT if len(pieces) > 1 else pb.WORD_VERDICT_WORD
    return pb.WordAnswer(
        word="".join(pieces), words=pieces * (len(pieces) > 1), **{"verdict": verdict} | fields
    )


def offered(client, pool, top=100, **options):
    return [one.word for one in client.discover(top, pool, **options).words]


def answers(client, pool):
    return [one for reply in client.export_words(pool) for one in reply.answers]


def test_a_pool_offers_its_new_words_until_they_are_answered(deployments, segmenter):
    client, other = deployments["single"].clients
    client.create_pool("coined")
    assert client.discover(5, "coined").reason
    list(client.ingest(posts_with_new_words(), "coined"))
    texts = [post.text for reply in client.export_posts("coined") for post in reply.posts]
    words = offered(client, "coined")
    assert words and set(words) == {one.word for one in discover(texts, segmenter).new_words}
    best = client.discover(1, "coined").words[0]
    assert best.examples[0].startswith(best.word, best.example_starts[0])

    assert (
        offered(client, "coined", 1, lease_id="a") == offered(other, "coined", 1, lease_id="a") == words[:1]
    )
    assert offered(client, "coined", 1, lease_id="b") == words[1:2]
    (version,) = other.answer_words([word(words[0], verdict=pb.WORD_VERDICT_IGNORE)], "coined").versions
    assert words[0] not in offered(client, "coined")
    other.undo_word(words[0], "coined", version=version)
    assert offered(client, "coined") == words

    client.delete_posts(pool="coined", texts=words[0])
    assert words[0] not in offered(client, "coined")
    client.delete_pool("coined", force=True)


def test_answers_have_versions_and_authors(deployment, client, new_pool):
    pool, other = new_pool(), deployment.clients[1]
    (first,) = client.answer_words([word("真不错", annotator="林")], pool).versions
    assert other.answer_words([word("真不错", annotator="周")], pool).versions == [first]
    with pytest.raises(ConflictError, match="answer 2"):
        other.answer_words([word("显眼包"), word("真|不错")], pool)
    with pytest.raises(ConflictError, match="answer 2"):
        other.answer_words([word("显眼包"), word("显眼|包")], pool)
    (second,) = other.answer_words([word("真|不错", annotator="周", version=first)], pool).versions
    assert contributions(client, pool) == {"周": (0, 1)}
    with pytest.raises(ConflictError):
        client.undo_word("真不错", pool, version=first)
    for _ in range(2):
        assert other.undo_word("真不错", pool, version=second, request_id="once").answer.version == first
    assert [(one.word, one.annotator) for one in answers(client, pool)] == [("真不错", "林")]
    with pytest.raises(PreconditionError, match="1 word;"):
        client.delete_pool(pool)
    with pytest.raises(PreconditionError, match="--trainer"):
        client.set_dictionary("slang", pool)


@pytest.mark.parametrize(
    "bad",
    [
        word(""),
        word("两\n行"),
        word("长" * 65),
        word("真不错", verdict=0),
        word("真不错", verdict=pb.WORD_VERDICT_CUT),
        word("真|不错", verdict=pb.WORD_VERDICT_WORD),
        word("真不错|"),
        pb.WordAnswer(word="真不错", verdict=pb.WORD_VERDICT_CUT, words=["真", "好"]),
    ],
)
def test_a_bad_answer_is_refused(deployments, bad):
    with pytest.raises(InvalidInputError):
        deployments["single"].clients[0].answer_words([bad])


@pytest.fixture
def entries(with_trainer):
    """`entries(name)` is a dictionary's content, once no pool has anything to send."""
    client, trainer = with_trainer

    def read(name="slang"):
        for _ in range(2):  # one pool can give another work while they are listed
            eventually(lambda: not any(pool.unsent_word_count for pool in client.list_pools().pools))
        versions = {one.name: one.version for one in next(trainer.watch_dictionaries()).dictionaries}
        stored = b"".join(reply.chunk.data for reply in trainer.download_dictionary(versions[name]))
        return {one.word: (one.forced, list(one.cuts)) for one in DictionaryFile.FromString(stored).entries}

    return read


def test_answers_reach_a_dictionary_and_leave_it_as_it_was(with_trainer, entries):
    client, trainer = with_trainer
    trainer.put_dictionary("slang", [Entry("砂糖鲸", forced=True), "原有的"])
    original = entries()
    (early,) = client.answer_words([word("雾桥猫")]).versions
    client.set_dictionary("slang")
    given = [word("砂糖|鲸"), word("铁皮云"), word("的了", verdict=pb.WORD_VERDICT_IGNORE)]
    cut, *_ = client.answer_words(given).versions
    assert entries() == original | {"雾桥猫": (False, []), "铁皮云": (False, []), "砂糖鲸": (False, [2])}

    client.undo_word("雾桥猫", version=early)
    client.undo_word("砂糖鲸", version=cut)
    assert entries() == original | {"铁皮云": (False, [])}
    client.set_dictionary("moved")
    assert (entries(), entries("moved").keys()) == (original, {"铁皮云"})
    client.delete_posts(texts="铁皮云")
    assert not entries("moved")


def test_a_word_leaves_a_shared_dictionary_with_the_last_answer(with_trainer, entries):
    (client, trainer), versions = with_trainer, {}
    trainer.put_dictionary("shared", [Entry("砂糖鲸", forced=True)])
    original = entries("shared")
    for pool, cut in (("north", "砂糖|鲸"), ("south", "砂|糖鲸")):
        client.create_pool(pool)
        client.set_dictionary("shared", pool)
        versions[pool] = client.answer_words([word("雾桥猫"), word(cut)], pool).versions
        entries("shared")

    client.undo_word("雾桥猫", "north", version=versions["north"][0])
    client.undo_word("砂糖鲸", "south", version=versions["south"][1])
    assert entries("shared") == {"雾桥猫": (False, []), "砂糖鲸": (False, [2])}
    client.undo_word("雾桥猫", "south", version=versions["south"][0])
    client.undo_word("砂糖鲸", "north", version=versions["north"][1])
    assert entries("shared") == original


def test_a_pool_offers_no_word_of_its_dictionary_and_outlives_it(with_trainer, entries):
    client, trainer = with_trainer
    client.create_pool("known")
    list(client.ingest(posts_with_new_words(), "known"))
    client.set_dictionary("known", "known")
    first, *rest = offered(client, "known")
    trainer.put_dictionary("known", [first])
    assert offered(client, "known") == rest

    client.answer_words([word("显眼包")], "known")
    assert entries("known").keys() == {first, "显眼包"}
    trainer.delete_dictionary("known")
    client.set_dictionary("successor", "known")
    assert entries("successor").keys() == {"显眼包"}
