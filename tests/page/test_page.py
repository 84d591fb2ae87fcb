"""The correction page in a real Chromium, on a real selector, trainer and Redis."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.corpus import example_sentences
from tests.support.processes import WEISEG, Server, environment, eventually
from weiseg.client.selector import SelectorClient
from weiseg.data.sentence import Sentence
from weiseg.wire.selector import sentence_of
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train

POSTS = [sentence.text for sentence in example_sentences("chat", 30)]


@pytest.fixture
def work_on(server, visit):
    return lambda pool, **options: visit(f"{server.url}#token=all&pool={pool}&annotator=lin", **options)


@pytest.fixture
def labels(selector):
    return lambda pool: [label for some in selector.export(pool) for label in some.annotations]


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#error")).to_be_hidden()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def click(page, selector):
    page.locator(selector).first.click()
    settle(page)


def shown(page):
    """The words as they are drawn."""
    script = (
        "pieces => pieces.map(piece => piece.textContent + (piece.matches('.last') ? '\\n' : '')).join('')"
    )
    return page.locator(".piece").evaluate_all(script).split("\n")[:-1]


def cursor(page):
    return int(page.locator(".gap.cursor").get_attribute("data-gap"))


def test_clicks_and_keys_make_the_label_that_is_stored(work_on, new_pool, selector, labels):
    pool = new_pool(["我们😀明天𠮷去公园散步拍照吧"])
    [sample] = selector.select(1, pool, preview=True).samples
    page = work_on(pool)
    assert shown(page) == list(sample.words)
    uncertain = [gap.offset - 1 for gap in sample.gaps if gap.uncertain]
    assert page.locator(".gap.uncertain").count() == len(uncertain) > 1
    press(page, "ArrowDown")
    assert cursor(page) == uncertain[1]

    wanted = ["我们", "😀", "明天", "𠮷", "去", "公园", "散步", "拍照", "吧"]
    cuts = {len("".join(wanted[:count])) - 1 for count in range(1, len(wanted))}
    for index, gap in enumerate(page.locator(".gap").all()):
        if (gap.get_attribute("aria-pressed") == "true") != (index in cuts):
            gap.click()
    assert shown(page) == wanted
    press(page, "ArrowLeft", "Space")
    assert shown(page) != wanted
    press(page, "u", "Enter")

    [label] = labels(pool)
    assert (sentence_of(label).words, label.unknown_gaps, label.annotator) == (wanted, [], "lin")
    expect(page.locator("#labels")).to_have_text("1")
    expect(page.locator("#prompt")).to_contain_text("No sample is waiting")


@pytest.mark.parametrize(
    ("language", "known", "post"),
    [
        ("vi", ["học sinh", "đi", "học", "rất", "sớm", "."], "Hôm nay học sinh đi uống cà phê rất sớm."),
        (
            "ja",
            ["私", "は", "コーヒー", "が", "好き", "です", "。"],
            "今日は駅前の店でコーヒーを飲みました。",
        ),
    ],
)
def test_other_languages_are_corrected_as_they_are_shown(start, visit, tmp_path, language, known, post):
    gold = [Sentence.from_words(known, language)]
    train(Corpus(gold * 5, gold), Recipe("crf", language), tmp_path / "model")
    server = start(Server, "selector", "--model", tmp_path / "model", "--page-port", 0)
    with SelectorClient(server.address) as selector:
        list(selector.ingest([post]))
        page = visit(f"http://127.0.0.1:{server.ports['page']}/")
        suggested = shown(page)
        press(page, "Space")
        corrected = shown(page)
        press(page, "Enter")
        [[label]] = [some.annotations for some in selector.export()]
    assert corrected != suggested and label.text == post
    assert [word.replace(" ", "") for word in sentence_of(label).words] == corrected


def test_quick_mode_asks_only_the_questions_and_saves_a_partial_label(work_on, new_pool, selector, labels):
    pool = new_pool(POSTS, uncertain_above=0.8)
    [sample] = selector.select(1, pool, preview=True).samples
    questions = [gap.offset for gap in sample.gaps if gap.uncertain]
    page = work_on(pool)
    press(page, "q")
    for number in range(len(questions)):
        expect(page.locator("#prompt")).to_contain_text(f"{number + 1} of {len(questions)}")
        press(page, "yn"[number % 2])

    [label] = labels(pool)
    assert [offset in label.ends for offset in questions] == [n % 2 == 0 for n in range(len(questions))]
    assert list(label.unknown_gaps) == [gap.offset for gap in sample.gaps if not gap.uncertain] != []


@pytest.mark.parametrize(("key", "count"), [("Enter", "label"), ("s", "leased"), ("x", "rejected")])
def test_undo_takes_back_a_label_a_skip_and_a_rejection(work_on, new_pool, selector, key, count):
    pool = new_pool(POSTS)
    page = work_on(pool)
    press(page, "Space")
    edited, before = shown(page), selector.get_pool(pool).pool
    press(page, key)
    assert "".join(shown(page)) != "".join(edited)
    assert getattr(selector.get_pool(pool).pool, f"{count}_count") == getattr(before, f"{count}_count") + 1
    press(page, "u")
    assert shown(page) == edited
    after = selector.get_pool(pool).pool
    assert (after.label_count, after.rejected_count, after.leased_count) == (0, 0, 1)


def test_an_earlier_label_is_found_and_corrected_in_a_later_sitting(work_on, new_pool, labels):
    pool = new_pool(POSTS)
    press(work_on(pool), "Enter", "Enter")
    first, second = labels(pool)
    page = work_on(pool)
    page.fill("#query", first.text)
    click(page, "#find")
    click(page, "#found button")
    assert shown(page) == sentence_of(first).words
    press(page, "Space")
    corrected = shown(page)
    press(page, "Enter")
    assert [sentence_of(label).words for label in labels(pool)] == [corrected, sentence_of(second).words]
    press(page, "u")
    assert labels(pool) == [first, second]


def test_two_people_get_different_samples_and_leaving_returns_one(work_on, new_pool, selector):
    pool = new_pool(POSTS)
    one, other = work_on(pool), work_on(pool)
    assert shown(one) != shown(other)
    one.reload()
    settle(one)
    eventually(lambda: selector.get_pool(pool).pool.leased_count == 2)


def test_markup_in_a_post_is_shown_as_text(work_on, new_pool, labels):
    post = "今天<b>天气</b>真的很好我们出去走走<img src=x>然后回家吃饭看电视&amp;睡觉。<i>哈</i>"
    pool = new_pool([post])
    page = work_on(pool)
    assert "<b>天气</b>" in "".join(shown(page))
    expect(page.locator("#context")).to_have_text(post)
    press(page, "Enter")
    click(page, "#find")
    expect(page.locator("#found")).to_contain_text("<")
    assert page.locator("#sample b, #context b, #context i, #found b, main img").count() == 0


def test_it_speaks_the_browsers_language_and_can_switch(work_on, new_pool):
    page = work_on(new_pool(POSTS), locale="zh-CN")
    assert not re.search("[a-z]{4}", page.inner_text("main").replace("Enter", ""))
    click(page, "#language")
    expect(page.locator("[data-do=accept]")).to_contain_text("Accept")


def test_a_lost_connection_loses_no_edit(work_on, new_pool, labels):
    pool = new_pool(POSTS)
    page = work_on(pool)
    press(page, "Space")
    edited = shown(page)
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    press(page, "Enter")
    assert [sentence_of(label).words for label in labels(pool)] == [edited]


def test_it_asks_for_the_token(server, visit):
    page = visit(server.url)
    expect(page.locator("main")).to_be_hidden()
    page.fill("#token", "wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("token")
    page.fill("#token", "select")
    press(page, "Enter")
    expect(page.locator("#prompt")).to_contain_text("No sample is waiting")


def test_test_samples_come_by_themselves_and_retraining_draws_the_curve(work_on, new_pool, labels):
    pool = new_pool(POSTS, test_size=1)
    page = work_on(pool)
    press(page, *["Enter"] * 4, "q")
    expect(page.locator("#prompt")).to_contain_text("test set")
    expect(page.locator("#retrain")).to_be_disabled()
    press(page, "Enter")
    assert [label.test for label in labels(pool)] == [False] * 4 + [True]
    click(page, "#retrain")
    expect(page.locator("#curve circle")).to_have_count(2, timeout=150_000)
    expect(page.locator("#job")).to_contain_text("new model")


def test_annotate_offers_the_page_with_a_token_of_its_own(server, visit, new_pool, labels):
    pool = new_pool(POSTS)
    command = [*WEISEG, "annotate", "--server", server.address, "--pool", pool, "--no-browser"]
    with subprocess.Popen(command, env=environment(WEISEG_TOKEN="select"), stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().decode().strip()
            expect(visit(url.split("#")[0]).locator("#sign-in")).to_be_visible()
            page = visit(url)
            press(page, "Enter")
            click(page, "#find")
            assert page.locator("#found button").count() == len(labels(pool)) == 1
        finally:
            process.terminate()
    assert process.returncode == 0
