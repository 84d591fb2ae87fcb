"""New words, and what a lead sees of the team's work."""

from playwright.sync_api import expect

from tests.page.driving import control, expect_shown, figure, press, show, shown
from weiseg.v1 import selector_pb2 as pb


def test_each_new_word_takes_one_key_and_can_be_undone(work_on, pool_with_new_words, selector):
    def answers():
        stored = [answer for some in selector.export_words(pool) for answer in some.answers]
        return [(answer.word, answer.verdict, list(answer.words), answer.annotator) for answer in stored]

    pool = pool_with_new_words
    first, second, third = selector.discover(3, pool).words
    page = work_on(pool)
    show(page, "words")
    expect(page.locator("#word-prompt")).to_contain_text(
        f"{first.word} one word? It stands in {first.count} "
    )
    expect(page.locator("#examples li")).to_have_text(list(first.examples))
    expect(page.locator("#examples mark").first).to_have_text(first.word)
    press(page, "y", "n")
    expect_shown(page, third.words)
    press(page, "n", "u")
    if len(third.words) == 1:
        press(page, "Space")
    pieces = shown(page)
    press(page, "c")
    assert answers() == [
        (first.word, pb.WORD_VERDICT_WORD, [], "lin"),
        (second.word, pb.WORD_VERDICT_IGNORE, [], "lin"),
        (third.word, pb.WORD_VERDICT_CUT, pieces, "lin"),
    ]
    expect(figure(page, "wordAnswers")).to_have_text("3")


def test_a_lead_sees_live_counts_authors_and_contradictions(work_on, new_pool, colleague):
    pool = new_pool()
    colleague(pool, ["我", "买", "了", "智能", "手机"], "zhou")
    page = work_on(pool)
    show(page, "review")
    people, found = page.locator("#people tbody td"), page.locator("#found li")
    expect(people).to_have_text(["zhou", "1", "0"])
    colleague(pool, ["智能手机", "很", "贵"], "wang")
    colleague(pool, ["今天", "下雨"], "wang")
    expect(people).to_have_text(["wang", "2", "0", "zhou", "1", "0"])

    page.select_option("#person", label="wang")
    expect(found.locator("small bdi")).to_have_text(["wang", "wang"])
    page.select_option("#person", label="Anybody")
    page.fill("#query", "买 了 智能")
    page.keyboard.press("Enter")
    expect(found.locator("small bdi")).to_have_text(["zhou"])

    control(page, "contradictions").click()
    page.click("#contradictions summary")
    page.locator("#contradictions button", has_text="智能手机").click()
    expect_shown(page, ["智能手机", "很", "贵"])


def test_find_pages_through_every_label(work_on, new_pool, colleague):
    pool = new_pool()
    for number in range(21):
        colleague(pool, [f"第{number}", "条"])
    page = work_on(pool)
    show(page, "review")
    control(page, "more").click()
    expect(page.locator("#found button")).to_have_text([f"第{number} 条" for number in reversed(range(21))])
