"""Finding new words, on example sentences into which made-up words are planted."""

import json
import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.support.corpus import BUNDLE_FORMAT_1
from tests.support.processes import Server
from weiseg import Entry, Segmenter
from weiseg.analysis.new_words import discover
from weiseg.analysis.new_words.clauses import read_clauses
from weiseg.analysis.new_words.contexts import Contexts
from weiseg.analysis.new_words.scorer import PART
from weiseg.analysis.new_words.strings import Counts, Strings, recurring_runs
from weiseg.cli import main
from weiseg.errors import DamagedBundleError, InvalidInputError
from weiseg.files.words import read_words
from weiseg.model.bundle import Bundle
from weiseg_trainer.learning.example import example_corpus

TEA, BIRD, MIXED = "云顶雾芽", "赤尾雪鹀", "K型晶簇"
SENTENCES = [sentence.words for sentence in example_corpus().test]
BACKGROUND = ["".join(words) for words in SENTENCES]


def planted(word, count, seed=0):
    """Sentences in which the word replaces one that follows 的, 了, 在 or 和."""
    places = [
        (words, place)
        for words in SENTENCES
        for place in range(1, len(words))
        if words[place - 1] in "的了在和是个" and re.fullmatch("[一-鿿]{2}", words[place])
    ]
    chosen = random.Random(f"{word}{seed}").sample(places, count)
    return ["".join([*words[:place], word, *words[place + 1 :]]) for words, place in chosen]


POSTS = [*BACKGROUND, *planted(TEA, 60), *planted(BIRD, 20), *planted(MIXED, 30)]


@pytest.fixture(scope="module")
def zh():
    return Segmenter.load()


def by_word(discovery):
    return {new.word: new for new in discovery.new_words}


def test_planted_words_come_first_with_their_cuts_and_examples(zh):
    found = discover(iter(POSTS), zh, 500)
    assert (found.post_count, found.character_count, found.reason) == (len(POSTS), len("".join(POSTS)), "")
    words = by_word(found)
    assert next(iter(words)) == TEA
    assert {BIRD, MIXED} <= words.keys()
    assert len(words[TEA].words) > 1
    assert 50 <= words[TEA].count <= 60
    assert not {"云顶", "雾芽", "顶雾芽", f"的{TEA}", "一个", "不是", "就是", "没有", "这个"} & words.keys()
    assert [new.score for new in words.values()] == sorted(
        (new.score for new in words.values()), reverse=True
    )
    for new in words.values():
        assert "".join(new.words) == new.word
        assert len(set(new.examples)) == 3
        for text, start, post in new.examples:
            assert text in POSTS[post]
            assert text[start:].startswith(new.word)
    assert discover(POSTS, zh, 2).new_words == found.new_words[:2]


@pytest.mark.parametrize(
    "spam",
    [
        lambda number, other: f"快来尝尝{TEA}吧",
        lambda number, other: f"{other}//@用户{number}:快来尝尝{TEA}吧",
        lambda number, other: f"{other[:4]}快来尝尝{TEA}新品上市{other[-5:]}",
        lambda number, other: f"{other[:4]}快来尝尝{TEA}{other[-5:]}",
        lambda number, other: f"第{number}{TEA}{number * 7}元",
        lambda number, other: f"x{'abcdefg'[number % 7] * (number // 7)}{TEA}q{'hij'[number % 3] * number}",
        lambda number, other: f"{other} @{TEA} {other}",
        lambda number, other: f"{other[:5]}#{TEA}#{other[5:]}",
    ],
    ids=["copies", "reposts", "template", "one slot", "numbers", "letters", "handle", "topic"],
)
def test_spam_makes_no_word(zh, spam):
    posts = [*BACKGROUND, *(spam(number, BACKGROUND[number]) for number in range(200))]
    assert not [word for word in by_word(discover(posts, zh, 500)) if "雾" in word]


def test_copies_change_nothing(zh):
    assert discover(POSTS + POSTS[-50:] * 20, zh).new_words == discover(POSTS, zh).new_words


def test_spellings_of_one_word_count_together(zh):
    posts = [*BACKGROUND, *planted("雲頂霧芽", 4, 1), *planted(TEA, 40)]
    [new] = [new for new in discover(posts, zh).new_words if new.word.endswith("芽")]
    assert new.word == TEA
    assert new.count > by_word(discover(posts[: len(BACKGROUND)] + posts[-40:], zh))[TEA].count


@pytest.mark.parametrize("entry", [Entry("雲頂霧芽"), Entry(TEA, cuts=(2,)), Entry(TEA, 0)])
def test_what_a_dictionary_settles_is_not_listed(entry):
    words = by_word(discover(POSTS, Segmenter.load(user_words=[entry]), 500))
    assert BIRD in words
    assert not {TEA, "云顶", "雾芽"} & words.keys()


def test_skipped_words_make_room_for_others(zh):
    assert discover(POSTS, zh, 2, skip=[TEA]).new_words == discover(POSTS, zh, 3).new_words[1:]


def test_since_keeps_what_is_new_or_rising(zh):
    earlier = [*BACKGROUND, *planted(TEA, 60, 1), *planted(MIXED, 5, 1)]
    words = by_word(discover(POSTS, zh, since=earlier))
    assert words.keys() >= {BIRD, MIXED}
    assert TEA not in words
    assert words[BIRD].earlier_rate == 0
    assert 4 < words[MIXED].rate / words[MIXED].earlier_rate < 9
    for since, reason in ((POSTS, "more frequent"), (POSTS[:3], "more frequent"), ([], "no text")):
        assert reason in discover(POSTS, zh, since=since).reason


@pytest.mark.parametrize(
    ("posts", "reason"),
    [([], "no text"), (["", " ", "[哈哈]！"], "no text"), ([f"{TEA}真好喝"] * 99, "only 7 characters")],
)
def test_too_little_text_gives_no_words_and_says_why(zh, posts, reason):
    found = discover(posts, zh)
    assert found.new_words == []
    assert reason in found.reason


@pytest.mark.parametrize("arguments", [{"posts": "一条"}, {"posts": [None]}, {"posts": [], "top": 0}])
def test_bad_arguments_are_refused(zh, arguments):
    with pytest.raises(InvalidInputError):
        discover(segmenter=zh, **arguments)


def test_a_model_with_no_scorer_of_its_own_uses_the_shipped_one():
    own = Segmenter.load(BUNDLE_FORMAT_1)
    assert PART not in own.bundle.contents
    assert TEA in by_word(discover(POSTS, own, 20))


def test_a_damaged_scorer_is_reported():
    bundle = Bundle.open("zh-fast")
    with pytest.raises(DamagedBundleError, match=PART):
        discover(POSTS, Segmenter(replace(bundle, contents={**bundle.contents, PART: b"cut"})))


def test_the_kernels_count_as_plain_python_does(zh):
    draw = random.Random(0)
    posts = ["".join(draw.choices("天气真好云顶，", k=draw.randrange(40))) for _ in range(4000)]
    distinct = {clause for post in posts for clause in post.split("，") if len(clause) > 1}
    clauses = read_clauses(posts, zh)
    assert len(clauses.blocks) > 1
    assert clauses.unit_count == len("".join(distinct))

    words = ["天气", "天天", "真好云", "天气真好", "顶顶顶顶顶顶顶顶"]
    strings = Strings.of(zh.scan(words))
    places = [[hit for clause in distinct for hit in re.finditer(f"(?={word})", clause)] for word in words]
    assert Counts(strings, clauses).of(strings.keys())[:, 0].tolist() == list(map(len, places))
    assert Contexts.find(strings, clauses).counts.tolist() == [
        len({(hit.string[: hit.start()][-2:], hit.string[hit.start() + len(word) :][:2]) for hit in hits})
        for word, hits in zip(words, places, strict=True)
    ]


def test_every_run_of_tokens_that_recurs_is_found(zh):
    posts = sorted({clause for post in BACKGROUND for clause in re.findall("[一-鿿]{2,}", post)})
    runs = Counter(
        "".join(words[start : start + size])
        for words in zh.cut_batch(posts)
        for size in (1, 2, 3, 4)
        for start in range(len(words) - size + 1)
    )
    recurring = [run for run, count in runs.items() if count > 1 and 1 < len(run) <= 8]
    found = set(recurring_runs(read_clauses(posts, zh)).keys().tolist())
    assert set(Strings.of(zh.scan(recurring)).keys().tolist()) <= found
    assert len(found) < 1.3 * len(recurring)


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["discover", *map(str, arguments)], stdin)


def test_the_command_writes_a_word_list_that_mends_the_cuts(tmp_path):
    words = tmp_path / "words.txt"
    words.write_bytes(run("--top", 3, stdin="\n".join(POSTS)).stdout_bytes)
    entries = read_words(words)
    assert len(entries) == 3
    assert TEA in Segmenter.load(user_words=entries).cut(f"我买了{TEA}。")
    assert TEA not in run("--user-dict", words, stdin="\n".join(POSTS)).stdout


def test_the_command_compares_two_periods_in_json(tmp_path):
    for name, posts in (("new", POSTS), ("old", BACKGROUND + planted(TEA, 9, 1))):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps({"body": post}) + "\n" for post in posts))
    result = run(tmp_path / "new.jsonl", "--since", tmp_path / "old.jsonl", "--field=body", "--format=jsonl")
    first = json.loads(result.stdout.splitlines()[0])
    assert first["word"] == "".join(first["words"]) == TEA
    assert first["rate"] > 4 * first["earlier_rate"] > 0
    assert first["count"] >= first["score"] > 0
    assert all(TEA in example for example in first["examples"])


def test_the_command_says_why_it_found_nothing():
    result = run(stdin="")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "no text" in result.stderr


@pytest.mark.parametrize("arguments", [["--pool", "a"], ["--since", "-"], ["--top", 0]])
def test_the_command_refuses_options_that_cannot_work(arguments):
    assert run(*arguments, stdin="").exit_code == 2


def test_the_command_searches_a_pool_and_leaves_out_what_is_answered(start, tmp_path):
    server = ["--server", start(Server, "selector").address]
    new, old = tmp_path / "new.txt", tmp_path / "old.txt"
    new.write_text("\n".join(POSTS), "utf-8")
    old.write_text("\n".join(BACKGROUND + planted(TEA, 60, 1)), "utf-8")
    assert "no text" in run(*server).stderr

    first = json.loads(run(new, "--top=1", "--format=jsonl", *server).stdout)
    assert first["word"] == "".join(first["words"]) == TEA
    rising = run("--since", old, *server).stdout.split()
    assert BIRD in rising
    assert TEA not in rising

    assert CliRunner().invoke(main, ["pools", "words", "accept", TEA, *server]).exit_code == 0
    assert {TEA, BIRD} & set(run(*server).stdout.split()) == {BIRD}
    assert run("--model=zh-fast", *server).exit_code == 2
