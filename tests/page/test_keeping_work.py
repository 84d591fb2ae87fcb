"""No work is lost, and none is saved unseen."""

import time

from playwright.sync_api import expect

from tests.page.driving import (
    GLANCE_MILLISECONDS,
    calls_held,
    control,
    expect_shown,
    figure,
    open_label,
    poll,
    press,
    settle,
    show,
    shown,
    wait_for_samples,
    wait_for_store,
)
from tests.support.processes import eventually

WORDS = ["我们", "明天", "去", "公园", "散步", "拍照", "吧"]
TEXT = "".join(WORDS)


def minutes_pass(page, minutes):
    """Returns once the page has heard the answer to the renewal that this makes due."""
    now = time.time() + 60 * minutes
    page.clock.set_system_time(now)
    poll(page)
    wait_for_store(page, f"store.visit.renewedAt > {1000 * (now - 1)}")


def test_an_open_page_keeps_its_lease_or_says_so(
    work_on, new_pool, selector, colleague, labels, stored_words
):
    pool = new_pool([TEXT])
    page = work_on(pool)
    selector.release(pool=pool, all_leased=True)
    minutes_pass(page, 2)
    eventually(lambda: selector.get_pool(pool).pool.leased_count == 1)

    press(page, "Space")
    mine = shown(page)
    colleague(pool, [TEXT])
    minutes_pass(page, 4)
    expect(page.locator("#prompt")).to_contain_text("somebody else has taken it")
    press(page, "Enter", "ArrowRight")
    expect(page.locator("#notices")).to_contain_text("not saved")
    assert stored_words(pool) == [[TEXT]]
    expect(figure(page, "sitting")).to_have_text("0")

    page.reload()
    control(page, "reopen").click()
    expect_shown(page, mine)
    expect(page.locator("#versions")).to_contain_text("zhou")
    press(page, "Enter")
    assert (stored_words(pool), labels(pool)[0].annotator) == ([mine], "lin")
    expect(page.locator("#notices")).to_be_empty()


def test_a_rejection_counts_after_the_lease_ran_out(work_on, new_pool, selector):
    pool = new_pool([TEXT])
    page = work_on(pool)
    with calls_held(page, "Select"):
        selector.release(pool=pool, all_leased=True)
        press(page, "x")
    assert selector.get_pool(pool).pool.rejected_count == 1


def test_edits_return_after_a_reload_going_back_another_label_and_a_new_tab(
    work_on, new_pool, colleague, server
):
    pool = new_pool()
    colleague(pool, WORDS)
    page = work_on(pool)
    press(page, "Space", "ArrowRight", "Space")
    edited = shown(page)
    page.reload()
    expect_shown(page, edited)
    page.goto(f"{server.url}static/icon.svg")
    page.go_back()
    expect_shown(page, edited)
    open_label(page, TEXT)
    press(page, "s")
    expect_shown(page, edited)

    # A tab learns a moment late that another has taken over, so neither may still be saving new samples.
    wait_for_samples(page)
    other = page.context.new_page()
    other.goto(f"{server.url}#token=all")
    expect_shown(other, edited)
    press(other, "u")
    expect_shown(page, shown(other))
    press(page, "Space")
    expect_shown(other, edited)


def test_every_key_counts_while_the_server_is_silent(work_on, new_pool, stored_words):
    pool, accepted = new_pool(), []
    page = work_on(pool)
    wait_for_samples(page)
    with calls_held(page):
        for _ in range(4):
            before = shown(page)
            for key in ("ArrowRight", "Space"):
                page.keyboard.press(key)
            accepted.append(shown(page))
            assert accepted[-1] != before
            page.keyboard.press("Enter")
        page.keyboard.press("u")
        assert shown(page) == accepted.pop()
        expect(page.locator("#connection")).to_contain_text("slow")
    settle(page)
    assert stored_words(pool) == accepted
    expect(page.locator("#connection")).to_be_hidden()


def test_work_done_offline_is_sent_later_even_after_a_reload(work_on, new_pool, stored_words):
    pool = new_pool()
    page = work_on(pool)
    press(page, "Space")
    edited = shown(page)
    page.route("**/api/SubmitAnnotations", lambda route: route.abort())
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#connection")).to_contain_text("Not saved yet: 1")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    page.unroute_all()
    poll(page)
    settle(page)
    assert stored_words(pool) == [edited]


def test_a_write_whose_answer_was_lost_counts_once_and_can_be_undone(work_on, new_pool, selector):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    pool = new_pool()
    page = work_on(pool)
    wait_for_samples(page)
    for key, method in (("Enter", "SubmitAnnotations"), ("x", "ReleaseSamples")):
        with calls_held(page, method):  # or the next try could end the warning before it is seen
            page.route(f"**/api/{method}", lose_the_answer, times=1)
            page.keyboard.press(key)
            expect(page.locator("#connection")).to_contain_text("Not saved yet")
            page.keyboard.press("u")
        settle(page)
    status = selector.get_pool(pool).pool
    assert (status.label_count, status.rejected_count) == (0, 0)
    expect(page.locator("#notices")).to_be_empty()


def test_a_double_click_or_a_double_press_judges_one_sample(work_on, new_pool, selector):
    pool = new_pool()
    page = work_on(pool)
    wait_for_samples(page)
    for action in ("accept", "reject"):
        control(page, action).dblclick(delay=GLANCE_MILLISECONDS)
    # The hint soon goes, so it is read in the same step.
    hint = page.evaluate(
        """async () => {
            for (const _ of [1, 2]) await document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key: "s", code: "KeyS", bubbles: true }));
            return document.getElementById("prompt").textContent;
        }"""
    )
    assert "second press was ignored" in hint
    settle(page)
    status = selector.get_pool(pool).pool
    assert (status.label_count, status.rejected_count, status.skipped_count) == (1, 1, 1)


def test_every_fifth_sample_is_a_test_which_quick_answers_do_not_accept(work_on, new_pool, labels):
    pool = new_pool(test_size=1)
    page = work_on(pool)
    wait_for_samples(page)
    press(page, *["ArrowRight", "Enter"] * 4, "q")
    expect(page.locator("#prompt")).to_contain_text("test set")
    unseen = shown(page)
    press(page, "Enter", "Enter", "y", "n", "Space", "s", "x", "Enter")
    assert (shown(page), len(labels(pool))) == (unseen, 4)
    press(page, "c", "Enter")
    assert [(label.test, label.unknown_gaps) for label in labels(pool)] == [(False, [])] * 4 + [(True, [])]


def test_two_fixes_are_undone_in_turn(work_on, new_pool, colleague, labels, stored_words):
    pool = new_pool()
    colleague(pool, WORDS)
    page, versions = work_on(pool), [labels(pool)]
    for keys in (["Space"], ["ArrowRight", "Space"]):
        open_label(page, TEXT)
        press(page, *keys, "Enter")
        assert labels(pool) not in versions
        versions.append(labels(pool))
    for earlier in reversed(versions[:-1]):
        press(page, "u")
        assert labels(pool) == earlier
        assert [shown(page)] == stored_words(pool)


def test_an_undo_leaves_a_colleagues_work_alone(work_on, new_pool, colleague, labels, stored_words):
    pool = new_pool([TEXT])
    page = work_on(pool)
    press(page, "Enter")
    colleague(pool, [TEXT])
    press(page, "u")
    expect(page.locator("#notices")).to_contain_text("not undone")
    assert stored_words(pool) == [[TEXT]]

    pool = new_pool([TEXT])
    page = work_on(pool)
    colleague(pool, shown(page))
    press(page, "Enter", "u")
    assert [label.annotator for label in labels(pool)] == ["zhou"]


def test_a_stale_row_opens_the_newer_fix_which_stays_its_authors(work_on, new_pool, colleague, labels):
    pool = new_pool()
    colleague(pool, WORDS)
    page = work_on(pool)
    show(page, "review")
    expect(page.locator("#found button")).to_have_text(" ".join(WORDS))
    colleague(pool, [TEXT], "wang")
    newer = labels(pool)
    page.locator("#found button").dblclick()
    expect_shown(page, [TEXT])
    press(page, "Space", "Space", "Enter")
    assert labels(pool) == newer


def test_labels_go_to_the_pool_that_the_menu_names(work_on, new_pool, stored_words):
    first, second = new_pool(), new_pool([TEXT])
    page = work_on(first)
    expect(page.locator(f"#pool option[value='{second}']")).to_be_attached()
    in_first = shown(page)
    with calls_held(page):
        page.keyboard.press("Enter")
        page.select_option("#pool", second)
        expect(page.locator("#prompt")).to_contain_text("Fetching")
    expect(page.locator("#sample")).to_have_text(TEXT)
    in_second = shown(page)
    press(page, "Enter")
    expect(page.locator("#pool")).to_have_value(second)
    assert (stored_words(first), stored_words(second)) == ([in_first], [in_second])


def test_two_people_get_different_samples_and_leaving_returns_the_untouched(work_on, new_pool, selector):
    pool = new_pool()
    one, other = work_on(pool), work_on(pool)
    wait_for_samples(one)
    wait_for_samples(other)
    assert shown(one) != shown(other)
    press(one, "Space")
    one.goto("about:blank")
    eventually(lambda: selector.get_pool(pool).pool.leased_count == 6)
