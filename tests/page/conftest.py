import uuid
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from tests.page.driving import chromium
from tests.selection.test_words import posts_with_new_words
from tests.support.corpus import STORE_FORMAT_1, example_sentences
from tests.support.processes import Server, eventually
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.data.sentence import Sentence
from weiseg.errors import NotFoundError
from weiseg.model.bundle import Bundle
from weiseg.selection.settings import Settings
from weiseg.wire.selector import annotation_message, sentence_of

POSTS = [sentence.text for sentence in example_sentences("chat", 30)]


@pytest.fixture(scope="session")
def tiny_model():
    """It is often unsure, and quick to retrain."""
    return next((STORE_FORMAT_1 / "models").iterdir())


@pytest.fixture(scope="package")
def server(tmp_path_factory, tiny_model):
    """The token `all` has every right, and the others are named after theirs."""
    tokens = [f"--{right}-token={right}" for right in ("segment", "label", "select", "train")]
    arguments = ["--model", tiny_model, "--page-port", 0, "--token", "all", *tokens]
    with Server(tmp_path_factory.mktemp("page"), "selector", "trainer", *arguments) as running:
        running.url = f"http://127.0.0.1:{running.ports['page']}/"
        yield running


@pytest.fixture(scope="package")
def selector(server):
    with SelectorClient(server.address, token="all") as client:
        yield client


@pytest.fixture
def new_pool(selector):
    names = set()

    def create(posts=POSTS, name=None, **settings):
        name = name or uuid.uuid4().hex
        names.add(name)
        selector.create_pool(name, Settings(**{"test_size": 0, "channel": name} | settings))
        list(selector.ingest(posts, name))
        return name

    yield create
    for name in names:
        with suppress(NotFoundError):
            selector.delete_pool(name, force=True)


@pytest.fixture(scope="package")
def trainer(server):
    with TrainerClient(server.address, token="all") as client:
        yield client


@pytest.fixture
def pool_with_new_words(new_pool, selector, trainer):
    """Its channel serves `zh`, since the tiny model knows too little to tell which words are new."""
    trainer.promote("zh", "words")
    pool = new_pool(posts_with_new_words(), channel="words")
    eventually(lambda: selector.discover(3, pool).model_id == Bundle.open("zh").id)
    return pool


@pytest.fixture
def labels(selector):
    return lambda pool: [label for some in selector.export(pool) for label in some.annotations]


@pytest.fixture
def stored_words(labels):
    return lambda pool: [sentence_of(label).words for label in labels(pool)]


@pytest.fixture
def colleague(selector):
    """Somebody else stores these words as a label, whatever was there."""

    def label(pool, words, annotator="zhou"):
        message = annotation_message(Sentence.from_words(words), annotator=annotator)
        selector.submit([message], pool, allow_new=True, on_conflict="overwrite")

    return label


@pytest.fixture(scope="package")
def browser():
    """Ends with this package, since Playwright holds the thread's event loop while it runs."""
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens an address as a new person. Afterwards, no script may have failed or left the page's server."""
    contexts, faults = [], []

    def open_page(url, **options):
        context = browser.new_context(**{"locale": "en"} | options)
        contexts.append(context)
        context.on("weberror", lambda failure: faults.append(failure.error.stack))
        context.on("request", lambda sent: sent.url.startswith(url.split("#")[0]) or faults.append(sent.url))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def work_on(server, new_pool, visit):
    """Opens a pool as lin, and waits for a sample unless there will be none."""

    def open_pool(pool, token="all", has_samples=True, **options):
        page = visit(f"{server.url}#token={token}&pool={pool}&annotator=lin", **options)
        expect(page.locator("#sample .cuts" if has_samples else "#views")).to_be_visible()
        return page

    return open_pool
