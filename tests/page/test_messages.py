"""What the page says about tokens, pools and failures is true."""

import re

from playwright.sync_api import expect

from tests.page.driving import control, expect_shown, poll, press, settle, show, shown
from weiseg.v1 import selector_pb2, trainer_pb2

TEXT = "我们明天去公园散步拍照吧"


def sign_in(page, token):
    page.fill("#token", token)
    page.keyboard.press("Enter")


def test_the_token_box_stays_until_a_token_works_and_returns_on_signing_out(server, visit, new_pool):
    page = visit(f"{server.url}#pool={new_pool([TEXT])}")
    for token, advice in (
        ("wrong", "does not know"),
        ("segment", "may not label"),
        ("令牌", "does not know"),
    ):
        sign_in(page, token)
        expect(page.locator("#token-fault")).to_contain_text(advice)
    assert "--token" not in page.inner_text("body")
    sign_in(page, "label")
    expect(page.locator("#sample")).to_have_text(TEXT)
    press(page, "Enter")
    show(page, "model")
    expect(page.locator("#job")).to_contain_text("not retrain")
    expect(control(page, "retrain")).to_have_count(0)

    control(page, "signOut").click()
    expect(page.locator("#sign-in")).to_be_visible()
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert TEXT not in stored and "token" not in stored
    sign_in(page, "train")
    expect(control(page, "retrain")).to_be_enabled()
    expect(control(page, "view")).to_have_text(["Model"])


def test_it_says_why_there_is_no_sample(work_on, new_pool, selector):
    pool = new_pool([])
    page = work_on(pool, has_samples=False)
    prompt = page.locator("#prompt")
    expect(prompt).to_contain_text("no samples yet")
    page.route("**/api/Select", lambda route: route.abort())
    poll(page)
    expect(prompt).to_contain_text("No sample could be fetched")

    list(selector.ingest([TEXT], pool))
    selector.select(1, pool)
    page.unroute_all()
    poll(page)
    expect(prompt).to_contain_text("Other people hold")
    selector.release(pool=pool, all_leased=True)
    poll(page)
    expect(page.locator("#sample")).to_have_text(TEXT)
    press(page, "s")
    expect(prompt).to_contain_text("Only skipped samples")
    control(page, "bringBack").click()
    expect(page.locator("#sample")).to_have_text(TEXT)


def test_a_deleted_pool_is_no_trap_and_a_new_one_joins_the_menu(work_on, new_pool, selector):
    doomed = new_pool()
    page = work_on(doomed)
    selector.delete_pool(doomed)
    expect(page.locator("#notices")).to_contain_text(f"no pool named {doomed}")
    assert shown(page) == []
    new_pool([TEXT], name=doomed)
    poll(page)
    expect(page.locator("#sample")).to_have_text(TEXT)

    later = new_pool()
    [sample] = selector.select(1, later, preview=True).samples
    page.focus("#pool")
    page.select_option("#pool", later)
    expect_shown(page, sample.words)
    expect(page.locator("#notices")).to_be_empty()


def test_a_refusal_is_in_the_pages_language_and_stays(work_on, new_pool, selector):
    pool = new_pool([TEXT])
    page = work_on(pool, locale="zh-CN")
    selector.delete_posts(pool=pool, texts=TEXT)
    page.keyboard.press("Enter")
    expect(page.locator("#notices")).to_contain_text("没有保存")
    page.keyboard.press("ArrowRight")
    said = page.inner_text("#notices")
    assert "已被删除" in said and not re.search("[a-z]", said)
    control(page, "language").click()
    control(page, "discard").click()
    settle(page)
    expect(page.locator("#notices")).to_be_empty()


def test_every_decision_and_shortage_has_words_in_both_languages(server, visit):
    phrases = visit(server.url).evaluate("import('./static/phrases.js').then(module => module.PHRASES)")
    never_sent_to_the_page = {"SHORTAGE_BUDGET", "SHORTAGE_TEST_SET_DRAWN"}
    names = {*trainer_pb2.Decision.keys()[1:], *selector_pb2.Shortage.keys()[1:]} - never_sent_to_the_page
    assert names <= phrases.keys()
    for name, (english, chinese) in phrases.items():
        assert sorted(re.findall(r"\{\d\}", english)) == sorted(re.findall(r"\{\d\}", chinese)), name
