"""The time from Enter to the next sample on the correction page, over a slow network."""

import statistics
import tempfile

from benchmarks.common import parser_with_model, posts, print_table
from tests.page.driving import chromium, settle, wait_for_samples
from tests.support.processes import Server
from weiseg.client.selector import SelectorClient

DELAY_MILLISECONDS = 80
SAMPLE_COUNT = 40
POST_COUNT = 5000
# Shorter than anybody needs for a sample, so the page has less time to fetch than it ever would.
READING_MILLISECONDS = 300

# From the key's own time stamp to the end of the first frame that shows another sample.
MEASURE = """() => {
    window.waits = [];
    const shown = () => document.querySelector("#sample").textContent;
    addEventListener("keydown", ({ timeStamp }) => {
        const before = shown();
        const look = () => {
            if (shown() && shown() !== before) setTimeout(() => waits.push(performance.now() - timeStamp));
            else requestAnimationFrame(look);
        };
        requestAnimationFrame(look);
    }, { capture: true });
}"""


def measure(page):
    wait_for_samples(page)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
    devtools.send(
        "Network.emulateNetworkConditions", {"offline": False, "latency": DELAY_MILLISECONDS, **speeds}
    )
    page.evaluate(MEASURE)
    for done in range(SAMPLE_COUNT):
        page.keyboard.press("Enter")
        while page.evaluate("waits.length") == done:
            page.wait_for_timeout(50)
        page.wait_for_timeout(READING_MILLISECONDS)
    settle(page)
    calls = "performance.getEntriesByType('resource').filter(call => call.name.endsWith('SubmitAnnotations'))"
    return page.evaluate("waits"), page.evaluate(f"{calls}.map(call => call.duration)")


def main():
    arguments = parser_with_model(__doc__).parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "selector", "--model", arguments.model, "--page-port", 0) as server,
        SelectorClient(server.address) as selector,
        chromium() as browser,
    ):
        list(selector.ingest(posts(arguments.data, POST_COUNT)))
        page = browser.new_page(locale="en")
        page.goto(f"http://127.0.0.1:{server.ports['page']}/")
        to_next, to_saved = measure(page)
        pool = selector.get_pool().pool
    assert pool.label_count + pool.test_label_count == SAMPLE_COUNT
    rows = {"Enter to the next sample": to_next, "Saving the label, meanwhile": to_saved}
    print_table(
        [f"With {DELAY_MILLISECONDS} ms of delay, {SAMPLE_COUNT} samples", "Median, ms", "Slowest, ms"],
        [(name, round(statistics.median(times)), round(max(times))) for name, times in rows.items()],
    )


if __name__ == "__main__":
    main()
