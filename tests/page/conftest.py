import os
import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.corpus import STORE_FORMAT_1
from tests.support.processes import Server
from weiseg.client.selector import SelectorClient
from weiseg.selection.settings import Settings

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Its model is tiny, so it is often unsure and quick to retrain. The tokens are `all` and `select`."""
    model = next((STORE_FORMAT_1 / "models").iterdir())
    arguments = ["--model", model, "--page-port", 0, "--token", "all", "--select-token", "select"]
    with Server(tmp_path_factory.mktemp("page"), "selector", "trainer", *arguments) as running:
        running.url = f"http://127.0.0.1:{running.ports['page']}/"
        yield running


@pytest.fixture(scope="session")
def selector(server):
    with SelectorClient(server.address, token="all") as client:
        yield client


@pytest.fixture
def new_pool(selector):
    def create(posts, **settings):
        name = uuid.uuid4().hex
        selector.create_pool(name, Settings(**{"test_size": 0, "channel": name} | settings))
        list(selector.ingest(posts, name))
        return name

    return create


@pytest.fixture(scope="module")
def browser():
    """Ends with each module, since Playwright holds the thread's event loop while it runs."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens an address as a new person. Afterwards, no script may have failed or left the page's server."""
    contexts, faults = [], []

    def open_page(url, locale="en"):
        contexts.append(browser.new_context(locale=locale))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url.split("#")[0]) or faults.append(sent.url))
        page.goto(url)
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
