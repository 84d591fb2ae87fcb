"""Correcting samples."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.driving import (
    control,
    cursor,
    expect_shown,
    figure,
    open_label,
    press,
    settle,
    show,
    shown,
    wait_for_samples,
)
from tests.support.processes import Server
from weiseg.client.selector import SelectorClient
from weiseg.data.sentence import Sentence
from weiseg.wire.selector import sentence_of
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train

ROOT = Path(__file__).parents[2]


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
    expect(figure(page, "labels")).to_have_text("1")
    expect(page.locator("#prompt")).to_contain_text("Every sample is labelled")


def test_a_click_goes_to_the_nearest_gap_beside_narrow_characters(work_on, new_pool):
    page = work_on(new_pool(["他说艾伦·图灵是个i人也很有趣"]))
    for index, piece in enumerate(page.locator(".piece").all()):
        if piece.inner_text() in "·i":
            box = piece.bounding_box()
            for share, nearest in ((-0.2, index - 1), (0.3, index - 1), (0.7, index)):
                page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
                assert cursor(page) == nearest
    assert page.locator(".gap.judged").count() == 4


def test_a_click_straight_after_typing_a_name_counts(work_on, new_pool, labels):
    pool = new_pool()
    page = work_on(pool)
    before = shown(page)
    page.fill("#annotator", "小林")
    page.locator(".gap:visible").first.click(delay=50)
    assert shown(page) != before
    press(page, "Enter")
    assert [label.annotator for label in labels(pool)] == ["小林"]


def test_keys_work_under_an_input_method_and_on_other_layouts(work_on, new_pool):
    page = work_on(new_pool())
    devtools = page.context.new_cdp_session(page)
    for key, code, is_cut in (("Process", "KeyY", "true"), ("n", "KeyL", "false")):
        devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "code": code})
        expect(page.locator(".gap.cursor.judged")).to_have_attribute("aria-pressed", is_cut)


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
    ids=["vi", "ja"],
)
def test_other_languages_are_corrected_as_they_are_shown(start, visit, tmp_path, language, known, post):
    gold = [Sentence.from_words(known, language)]
    train(Corpus(gold * 5, gold), Recipe("crf", language), tmp_path / "model")
    server = start(Server, "selector", "--model", tmp_path / "model", "--page-port", 0)
    with SelectorClient(server.address) as selector:
        list(selector.ingest([post]))
        page = visit(f"http://127.0.0.1:{server.ports['page']}/")
        expect(page.locator(".cuts")).to_have_attribute("lang", language)
        suggested = shown(page)
        press(page, "Space")
        corrected = shown(page)
        press(page, "Enter")
        [[label]] = [some.annotations for some in selector.export()]
    assert corrected != suggested and label.text == post
    assert [word.replace(" ", "") for word in sentence_of(label).words] == corrected
    expect(page.locator("#rules")).to_be_hidden()
    show(page, "model")
    expect(page.locator("#job")).to_contain_text("No trainer")


def test_quick_mode_asks_only_the_questions_and_saves_a_partial_label(work_on, new_pool, selector, labels):
    # The default strategy would ask about every gap, since the tiny model is sure of none.
    pool = new_pool(strategy="max", uncertain_above=0.8)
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


def test_undo_takes_back_a_label_a_skip_and_a_rejection(work_on, new_pool, selector):
    pool = new_pool()
    page = work_on(pool)
    wait_for_samples(page)
    press(page, "Space")
    edited, waiting = shown(page), int(figure(page, "waiting").inner_text())
    for key, count in (("Enter", "label_count"), ("s", "skipped_count"), ("x", "rejected_count")):
        press(page, key)
        assert "".join(shown(page)) != "".join(edited)
        assert getattr(selector.get_pool(pool).pool, count) == 1
        expect(figure(page, "waiting")).to_have_text(str(waiting - 1))
        press(page, "u")
        assert shown(page) == edited
        assert getattr(selector.get_pool(pool).pool, count) == 0
        expect(figure(page, "waiting")).to_have_text(str(waiting))
    expect(figure(page, "sitting")).to_have_text("0")


def test_this_sitting_counts_new_labels_and_survives_a_reload(work_on, new_pool):
    page = work_on(new_pool())
    text = "".join(shown(page))
    press(page, "Enter")
    open_label(page, text)
    press(page, "Space", "Enter")
    page.reload()
    expect(figure(page, "sitting")).to_have_text("1")


def test_any_sentence_is_cut_and_corrected(work_on, new_pool, selector, stored_words):
    pool, text = new_pool(), "云顶雾芽真的很好喝"
    page = work_on(pool)
    press(page, "Space")
    interrupted = shown(page)
    page.fill("#sentence", text)
    page.keyboard.press("Enter")
    expect_shown(page, selector.get_sample(pool=pool, text=text).sample.words)
    press(page, "Space")
    corrected = shown(page)
    press(page, "Enter")
    assert stored_words(pool) == [corrected]
    assert shown(page) == interrupted


def test_markup_in_a_post_or_a_name_is_shown_as_text(work_on, new_pool):
    post = "今天<b>天气</b>真的很好我们出去走走<img src=x>然后回家吃饭看电视&amp;睡觉。<i>哈</i>"
    page = work_on(new_pool([post]))
    expect(page.locator("#context .excerpt")).to_have_text(post)
    page.fill("#sentence", post)
    page.keyboard.press("Enter")
    expect(page.locator("#sample")).to_have_text(post.replace(" ", ""))
    page.fill("#annotator", "<img src=y>")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    settle(page)
    show(page, "review")
    expect(page.locator("#found small")).to_contain_text("<img src=y>")
    assert page.locator("#sample b, #found b, #found i, main img").count() == 0


def test_it_speaks_the_browsers_language_and_can_switch(work_on, new_pool):
    page = work_on(new_pool(), locale="zh-CN")
    assert not re.search("[a-z]{4}", page.inner_text("main").replace("Enter", ""))
    control(page, "language").click()
    expect(control(page, "accept")).to_contain_text("Accept")


def test_the_rules_are_a_key_away_and_quote_the_standard(work_on, new_pool):
    page = work_on(new_pool())
    press(page, "r")
    examples = page.locator("#rules .word-list:visible").all_text_contents()
    standard = (ROOT / "docs/standard.md").read_text("utf-8")
    assert len(examples) > 40
    assert [example for example in examples if example not in standard] == []
