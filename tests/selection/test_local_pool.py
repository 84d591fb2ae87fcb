from itertools import combinations

import pytest

from tests.support.selection import PAPER_A, PAPER_B, in_process, jaccard, make_posts, naive_greedy
from weiseg.errors import InvalidInputError
from weiseg.selection.items import Post
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.settings import Budget, Settings
from weiseg.text.gaps import FREE

POSTS = make_posts(300)


def filled(segmenter, posts=POSTS, **settings):
    return in_process(segmenter, posts, **settings)


def texts(samples):
    return [sample.text for sample in samples]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"quick": True, "repeat_limit": 1.5},
        {"strategy": "avg", "scorer": "network", "repeat_limit": 1},
        {"count": "seen"},
        {"strategy": "max", "repeat_limit": 1},
        {"strategy": "max", "count": "seen", "entropy": "label"},
        {"strategy": "avg", "repeat_limit": 2, "alpha": 2, "beta": 0.5},
        {"strategy": "avgmax", "entropy": "label"},
        {"strategy": "wba"},
    ],
    ids=str,
)
def test_the_lazy_choice_equals_a_naive_greedy(segmenter, settings, monkeypatch):
    monkeypatch.setattr("weiseg.selection.contexts.PLACES", 3)
    pool = filled(segmenter, **settings)
    picks = pool.select(Budget(3)) + pool.select(Budget(37))
    expected_texts, expected_scores = zip(*naive_greedy(segmenter, POSTS, pool.settings, 40), strict=True)
    assert [pick.score for pick in picks] == pytest.approx(expected_scores, abs=1e-4)
    assert texts(picks) == list(expected_texts)


def test_the_lazy_choice_reads_little_of_the_pool(segmenter, monkeypatch):
    pool, read, candidates = filled(segmenter, make_posts(3000), strategy="max"), [], SampleScorer.candidates
    monkeypatch.setattr(SampleScorer, "candidates", lambda *args: read.extend(args[1]) or candidates(*args))
    assert len(pool.select(Budget(20))) == 20
    assert 0 < len(read) < len(pool) / 5


@pytest.mark.parametrize("strategy", ["value", "avg", "max", "avgmax"])
def test_the_papers_sample_b_is_still_chosen_after_a(segmenter, strategy):
    pool = filled(segmenter, [Post(PAPER_A)], strategy=strategy)
    assert texts(pool.select(Budget(1))) == [PAPER_A]
    pool.add([Post(PAPER_A), Post("看" + PAPER_A), Post(PAPER_B)])
    (pick,) = pool.select(Budget(3))
    alone = filled(segmenter, [Post(PAPER_B)], strategy=strategy).select(Budget(1))[0]
    assert pick.text == PAPER_B
    assert pick.score > alone.score - 0.01 or strategy == "value"  # sharing #微评# once costs (1 / 5)³


def test_picks_hold_no_near_repeats_and_every_sample_is_accounted_for(segmenter):
    pool = filled(segmenter)
    waiting, picks = len(pool), pool.select(Budget(10_000))
    assert all(jaccard(one, other) <= 0.6 for one, other in combinations(texts(picks), 2))
    assert pool.left_out["near_repeat"] == waiting - len(picks) > 0
    assert pool.left_out["repeat"] > 0 and pool.left_out["fragment"] > 0
    assert len(pool) == 0 and pool.select(Budget(1)) == []


def test_a_pick_carries_its_post_its_words_and_its_free_gaps(segmenter):
    for pick in filled(segmenter).select(Budget(20)):
        units = segmenter.scan([pick.text])
        assert pick.post in POSTS and pick.post.text.startswith(pick.text, pick.offset)
        assert pick.words == segmenter.cut(pick.text)
        assert [gap.offset for gap in pick.gaps] == units.ends[units.gaps == FREE].tolist()
        assert pick.questions
    for pick in filled(segmenter, strategy="max").select(Budget(20)):
        assert pick.questions == [gap.offset for gap in pick.gaps if gap.entropy > 0.4]


@pytest.mark.parametrize(
    ("budget", "cost"),
    [
        (Budget(characters=200), lambda pick: len(pick.text)),
        (Budget(questions=30), lambda pick: len(pick.questions)),
    ],
)
def test_a_budget_takes_the_longest_prefix_that_fits(segmenter, budget, cost):
    order, picks = filled(segmenter).select(Budget(60)), filled(segmenter).select(budget)
    assert picks == order[: len(picks)]
    assert (
        sum(map(cost, picks))
        <= (budget.characters or budget.questions)
        < sum(map(cost, order[: len(picks) + 1]))
    )


def test_quick_mode_counts_only_its_questions_and_the_paper_counts_every_gap(segmenter):
    quick, papers = filled(segmenter, quick=True), filled(segmenter, strategy="max")
    assert sum(len(pick.questions) for pick in quick.select(Budget(30))) == quick.counts.total()
    assert sum(len(pick.gaps) for pick in papers.select(Budget(30))) == papers.counts.total()


@pytest.mark.parametrize("quick", [False, True])
def test_a_frequent_phrase_is_asked_about_once_though_the_model_is_sure(segmenter, quick):
    clauses = [post.text[:6] for post in make_posts(200) if post.text[:6].isalpha()]
    posts = [Post(f"{text}图书馆") for text in clauses[:60]] + [Post(text) for text in clauses[60:]]
    picks = filled(segmenter, posts, quick=quick).select(Budget(8))
    asked = [gap for pick in picks for gap in pick.gaps if pick.text[gap.offset - 1 :].startswith("图书")]
    assert "图书馆" in picks[0].text + picks[1].text + picks[2].text and asked[0].entropy < 0.4
    others = filled(segmenter, posts, quick=quick, beta=0).select(Budget(8))
    assert len(asked) <= 2 < sum("图书馆" in pick.text for pick in others)


def test_no_clause_of_a_labelled_sentence_is_picked(segmenter):
    sentence = "今天去看了雾里看茶，排队的人实在太多了，下次再也不去凑热闹"
    pool = filled(segmenter, [Post(sentence)])
    pool.add_labelled([sentence])
    assert len(pool) == 3 and pool.select(Budget(5)) == []


def test_labelled_texts_count_as_picks_do(segmenter):
    picked, told = (filled(segmenter, as_is=True, strategy="avg", repeat_limit=1) for _ in range(2))
    told.add_labelled(texts(picked.select(Budget(20))))
    assert told.counts == picked.counts
    assert told.select(Budget(20)) == picked.select(Budget(20))


def test_texts_taken_as_they_are_all_come_back_whole(segmenter):
    posts = [
        Post(text) for text in ("好", "今天下雨了。明天也要下雨。", "今天下雨了。明天也要下雨！", "hello")
    ]
    assert sorted(texts(filled(segmenter, posts, as_is=True).select(Budget(9)))) == sorted(texts(posts))


def test_random_depends_on_the_seed_and_not_on_the_order_of_arrival(segmenter):
    def draw(posts, seed):
        return [pick.id for pick in filled(segmenter, posts, strategy="random", seed=seed).select(Budget(20))]

    assert draw(POSTS, 1) == draw(POSTS[::-1], 1)
    assert len(set(draw(POSTS, 1)) & set(draw(POSTS, 2))) < 10


def test_a_full_pool_keeps_its_best(segmenter):
    small = filled(segmenter, strategy="wba", capacity=30)
    assert texts(small.select(Budget(10))) == texts(filled(segmenter, strategy="wba").select(Budget(10)))
    assert len(small) <= 20 and small.left_out["outranked"] > 100


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Budget(0), "at least 1"),
        (lambda: Budget(), "give a budget"),
        (lambda: Budget(10_001), "10,000"),
        (lambda: Settings(repeat_limit=0), "lambda"),
        (lambda: Settings(repeat_limit=float("nan")), "lambda"),
        (lambda: Settings(beta=-1), "beta"),
        (lambda: Settings(strategy="best"), "avgmax"),
        (lambda: Settings(channel="../other"), "channel"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises(InvalidInputError, match=cause):
        make()
