"""Takes the pictures of docs/page.md, from example text: `python -m scripts.page_screenshots [FOLDER]`."""

import sys
import tempfile
from itertools import cycle, product
from pathlib import Path

from playwright.sync_api import expect

from tests.page.driving import PHONE, chromium, control, show, wait_for_samples
from tests.support.corpus import Person, example_sentences
from tests.support.processes import Server
from weiseg.client.selector import SelectorClient
from weiseg.data.sentence import Sentence
from weiseg.wire.selector import annotation_message

LAPTOP = {"width": 1056, "height": 640}
# Invented drinks, so that the model has something to learn.
DRINKS = ["云顶雾芽", "山野青提", "白桃晚风", "半糖月光"]
POSTS = [
    "排 了 半 小时 终于 喝到 {} 了 ， 茶味 很 足 ， 下次 还 来 [开心]",
    "同事 请 的 {} 比 想象 中 好喝 ， 下午 都 不 困 了",
    "谁 懂 啊 ， 楼下 新店 的 {} 又 卖完 了 ， 明天 早点 去",
    "今天 点 了 一 杯 少 冰 {} 配 蛋糕 ， 快乐 就 是 这么 简单",
    "求 问 {} 和 拿铁 哪 个 热量 低 ， 在线 等",
    "周末 逛街 路过 ， 朋友 说 {} 必须 试 一下 ， 果然 没 踩雷",
    "这 周 第三 次 买 {} ， 店员 都 认识 我 了",
    "下雨天 就 适合 捧 着 {} 看 书 ， 哪儿 也 不 想 去",
]
AUTHORS = ["labeller-1", "labeller-2", "labeller-1", "labeller-3"]


def fill_pool(selector):
    ours = [Sentence.from_words(post.format(drink).split()) for post, drink in product(POSTS, DRINKS)]
    person = Person(ours + example_sentences("chat", 600))
    list(selector.ingest(person.posts))
    samples = [*selector.select(60).samples, *selector.select(40, test=True).samples]
    labels = list(map(person.label, samples))
    for label, author in zip(labels, cycle(AUTHORS)):
        label.annotator = author
    for words, author in (("新 买 的 智能手机 到 了", AUTHORS[1]), ("这 款 智能 手机 很 轻", AUTHORS[3])):
        labels.append(annotation_message(Sentence.from_words(words.split()), annotator=author))
    selector.submit(labels, allow_new=True)


def take_pictures(browser, url, folder):
    def shoot(page, name, **options):
        page.mouse.move(0, 0)
        page.screenshot(path=folder / f"{name}.png", **options)

    page = browser.new_page(locale="en", viewport=LAPTOP)
    page.goto(url)
    wait_for_samples(page)
    shoot(page, "annotate", full_page=True)

    phone = browser.new_page(locale="zh-CN", viewport=PHONE, is_mobile=True, has_touch=True)
    phone.goto(f"{url}&quick=1")
    wait_for_samples(phone)
    shoot(phone, "page-phone")

    show(page, "words")
    expect(page.locator("#candidate .cuts")).to_be_visible()
    shoot(page, "page-words")
    show(page, "review")
    page.locator("#contradictions summary").first.click()
    shoot(page, "page-review")
    show(page, "model")
    control(page, "retrain").click()
    expect(page.locator("#round h3").first).to_be_visible(timeout=600_000)
    shoot(page, "page-round", full_page=True)


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/images"
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(scratch, "selector", "trainer", "--page-port", 0) as server,
        SelectorClient(server.address) as selector,
        chromium() as browser,
    ):
        fill_pool(selector)
        take_pictures(browser, f"http://127.0.0.1:{server.ports['page']}/#annotator={AUTHORS[0]}", folder)


if __name__ == "__main__":
    main()
