"""Starts Chromium, and works the page as a person would."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PHONE, LAPTOP = {"width": 375, "height": 667}, {"width": 1280, "height": 800}
GLANCE_MILLISECONDS = 300
"""Longer than the time in which the page takes a repeated verdict for a slip."""

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


def wait_for_store(page, condition):
    """Waits until a JavaScript expression about the page's `store` is true."""
    for _ in range(600):
        if page.evaluate(f"import('./static/store.js').then(store => {condition})"):
            return
        page.wait_for_timeout(50)
    raise AssertionError(f"still false: {condition}")


def wait_for_samples(page, count=5):
    """Waits until the page has this many samples in hand."""
    expect(page.locator("#sample .cuts")).to_be_visible()
    wait_for_store(page, f"store.desk().samples.hand.length >= {count}")


def settle(page):
    expect(page.locator("#saving")).to_have_text("All saved")


def press(page, *keys):
    """Presses each key, and waits until what it did is saved."""
    for key in keys:
        if key == getattr(page, "last_key", None):
            page.wait_for_timeout(GLANCE_MILLISECONDS)
        page.keyboard.press(key)
        page.last_key = key
        settle(page)


def control(page, action):
    return page.locator(f"[data-do={action}]:visible")


def show(page, view):
    page.click(f"[data-do=view][data-argument={view}]")


def poll(page):
    """Makes the page refresh itself now, as it does when the network returns."""
    page.evaluate("dispatchEvent(new Event('online'))")


def shown(page):
    """The words as they are drawn."""
    return page.locator(".word:visible").all_text_contents()


def expect_shown(page, words):
    expect(page.locator(".word:visible")).to_have_text(list(words))


def cursor(page):
    return int(page.locator(".gap.cursor:visible").get_attribute("data-argument"))


def figure(page, name):
    return page.locator(f"[data-figure={name}]:visible")


def open_label(page, text):
    show(page, "review")
    page.fill("#query", text)
    page.keyboard.press("Enter")
    expect(page.locator("#found button")).to_have_count(1)
    page.click("#found button")
    expect(page.locator("#prompt")).to_contain_text("earlier label")
    expect(page.locator("#prompt")).to_be_visible()


@contextmanager
def calls_held(page, method="*"):
    """The server hears nothing of these calls until the block ends."""
    held, pattern = [], f"**/api/{method}"

    def hold(route):
        if held is None:
            route.continue_()
        else:
            held.append(route)

    page.route(pattern, hold)
    yield
    waiting, held = held, None
    for route in waiting:
        route.continue_()
