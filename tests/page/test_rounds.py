"""A round's result, and every view's accessibility, which needs a pool that has had a round."""

import subprocess
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.driving import LAPTOP, PHONE, control, figure, press, show, wait_for_samples
from tests.support.corpus import Person, example_sentences
from weiseg.selection.settings import Settings
from weiseg.v1 import trainer_pb2 as pb

AXE = "axe-core@4.14.1"
POOL = "rounds"


@pytest.fixture(scope="module")
def axe():
    folder = Path(__file__).parents[2] / ".tools" / AXE
    script = folder / "node_modules/axe-core/axe.min.js"
    if not script.exists():
        options = ["--no-save", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", "--prefix", folder, *options, AXE], check=True)
    return script.read_text("utf-8")


@pytest.fixture(scope="module")
def url(server, selector):
    """Of a pool with labels and test labels."""
    person = Person(example_sentences("chat", 200))
    selector.create_pool(POOL, Settings(test_size=10, channel=POOL))
    list(selector.ingest(person.posts, POOL))
    person.correct(selector, 40, POOL)
    person.correct(selector, 10, POOL, test=True)
    yield f"{server.url}#token=all&pool={POOL}"
    selector.delete_pool(POOL, force=True)


def after_a_round(page, trainer):
    """Retrains from the page, unless a test before has."""
    show(page, "model")
    if not trainer.learning_curve(POOL).rounds:
        control(page, "retrain").click()
        expect(page.locator("progress")).to_be_visible()
    expect(control(page, "startBlind")).to_be_visible(timeout=150_000)
    return trainer.learning_curve(POOL).rounds[-1]


def test_a_round_is_explained_judged_blind_promoted_and_rolled_back(url, visit, trainer):
    page, base = visit(url), trainer.learning_curve(POOL).served_model.id
    expect(page.locator("#served")).to_contain_text(base)
    result = after_a_round(page, trainer)
    report = page.locator("#round")
    expect(report).to_contain_text(result.reason)
    expect(report).to_contain_text(f"from {result.current_f1:.2f} to {result.candidate_f1:.2f}")
    expect(report).to_contain_text("too few")
    expect(figure(page, "learned")).to_have_text(
        f"{result.diff.learned_count} / {result.diff.correction_count}"
    )
    change = trainer.diff(base, result.model_id, POOL).diff.changes[0]
    cells = [" ".join(change.old_words), " ".join(change.new_words), str(change.count)]
    assert report.locator("td").all_text_contents()[:3] == cells
    stroke = page.locator("#curve .stroke")
    rises = float(stroke.get_attribute("y2")) < float(stroke.get_attribute("y1"))
    assert rises == (result.candidate_f1 > result.current_f1)

    control(page, "startBlind").click()
    expect(control(page, "first")).to_be_visible()
    expect(report).to_be_hidden()
    press(page, "1", "0", "2", "u")
    control(page, "finishBlind").click()
    expect(page.locator("#estimate")).to_contain_text("1 tied")
    estimate = trainer.blind_estimate(pb.Comparison(old_model=base, new_model=result.model_id, pool=POOL))
    assert estimate.new_better_count + estimate.old_better_count == 1

    steps = [("rollBack", base), ("promote", result.model_id)]
    for action, served in steps if result.promoted else reversed(steps):
        control(page, action).dblclick()
        expect(page.locator("#served")).to_contain_text(served)
        assert trainer.learning_curve(POOL).served_model.id == served


def test_axe_finds_no_violation_in_any_view_width_or_language(url, visit, trainer, axe, pool_with_new_words):
    page, violations = visit(url), []
    page.evaluate(axe)

    def check(view):
        for size, switches in product((PHONE, LAPTOP), range(2)):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme="dark" if (size, switches) == (LAPTOP, 1) else "light")
            control(page, "language").click()
            found = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
            violations.extend((view, size, one["id"], one["nodes"][0]["html"]) for one in found)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], view

    wait_for_samples(page)
    press(page, "q", "r")
    page.route("**/api/GetSample", lambda route: route.abort())
    page.fill("#sentence", "好")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_be_visible()
    check("label")
    control(page, "dismiss").click()
    for view, pool, ready in (
        ("words", pool_with_new_words, "#candidate .cuts"),
        ("review", POOL, "#found li"),
    ):
        page.select_option("#pool", pool)
        show(page, view)
        expect(page.locator(ready).first).to_be_visible()
        check(view)
    after_a_round(page, trainer)
    check("model")
    control(page, "startBlind").click()
    expect(control(page, "first")).to_be_visible()
    check("blind")
    control(page, "signOut").click()
    check("sign-in")
    assert violations == []


def test_on_a_phone_the_next_sample_and_errors_are_on_screen_and_words_are_whole(url, visit):
    page = visit(url, viewport=PHONE | {"width": 320})
    wait_for_samples(page)
    press(page, "r")
    page.locator("#rule-list li").last.scroll_into_view_if_needed()
    press(page, "s")
    expect(page.locator("#sample")).to_be_in_viewport(ratio=1)

    page.fill("#sentence", "我们明天去公园散步拍照然后一起回家吃饭看电视" * 2)
    page.keyboard.press("Enter")
    expect(page.locator("#prompt")).to_contain_text("served model")
    expect(page.locator("#sample")).to_be_in_viewport(ratio=1)
    tops = page.locator(".word:visible").evaluate_all(
        "words => words.map(word => [...word.children].map(pair => pair.offsetTop))"
    )
    assert len({word[0] for word in tops}) > 2 and all(len(set(word)) == 1 for word in tops)

    page.route("**/api/*", lambda route: route.abort())
    page.fill("#sentence", "好")
    page.keyboard.press("Enter")
    page.locator("#rule-list li").last.scroll_into_view_if_needed()
    for notice in (".notice", "#connection"):
        expect(page.locator(notice)).to_be_in_viewport(ratio=1)
