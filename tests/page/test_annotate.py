"""`weiseg annotate`."""

import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.page.driving import control, expect_shown, figure, press, settle, show, shown, wait_for_samples
from tests.support.corpus import example_sentences
from tests.support.processes import WEISEG, environment, free_port, run_weiseg
from weiseg_selector.page.address import HOST, Address, choose_address, keep_address


@contextmanager
def annotating(*arguments, **variables):
    """Gives the address that it prints. It must end cleanly when it is asked to."""
    command = [*WEISEG, "annotate", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(
        command, env=environment(**variables), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def test_one_command_starts_everything_and_a_second_run_resumes(visit, tmp_path, tiny_model):
    posts = tmp_path / "posts.csv"
    rows = [f'{number},"{sentence.text}"' for number, sentence in enumerate(example_sentences("chat", 30))]
    posts.write_text("\n".join(["id,text", *rows]), "utf-8")
    variables = {"WEISEG_DATA_DIR": str(tmp_path / "data"), "WEISEG_MODEL": str(tiny_model)}
    with annotating(posts, "--pool", "chat", "--port", free_port(), **variables) as url:
        page = visit(url)
        wait_for_samples(page)
        waiting = int(figure(page, "waiting").inner_text())
        press(page, "Enter")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    edited = shown(page)
    expect(page.locator("#connection")).to_contain_text("Not saved yet: 1")

    with annotating(posts, "--pool", "chat", **variables) as second_url:
        assert second_url == url
        settle(page)
        page.reload()
        expect_shown(page, edited)
        expect(figure(page, "labels")).to_have_text("2")
        expect(figure(page, "waiting")).to_have_text(str(waiting - 2))
        show(page, "model")
        expect(control(page, "retrain")).to_be_enabled()


def test_with_a_server_the_page_has_its_own_token_and_the_users_rights(
    server, visit, new_pool, labels, tmp_path
):
    pool = new_pool()
    with annotating(
        "--server", server.address, "--pool", pool, "--data-dir", tmp_path, WEISEG_TOKEN="label"
    ) as url:
        expect(visit(url.split("#")[0]).locator("#sign-in")).to_be_visible()
        page = visit(url)
        wait_for_samples(page, 1)
        press(page, "Enter")
        assert len(labels(pool)) == 1
        show(page, "model")
        expect(page.locator("#job")).to_contain_text("not retrain")


def test_it_says_what_is_missing(server, tmp_path):
    arguments = [
        "annotate",
        "--no-browser",
        "--data-dir",
        tmp_path,
        "--token",
        "select",
        "--server",
        server.address,
    ]
    assert "nowhere" in run_weiseg(*arguments, "--pool", "nowhere").stderr
    assert "is taken" in run_weiseg(*arguments, "--port", server.ports["page"]).stderr
    (tmp_path / "posts.txt").write_text("今天天气真好", "utf-8")
    busy = run_weiseg("annotate", tmp_path / "posts.txt", "--no-browser", "--data-dir", server.data_dir)
    assert "another selector" in busy.stderr and "give --server" in busy.stderr


def test_the_token_is_kept_only_with_its_port(tmp_path):
    path = tmp_path / "annotate" / "address.json"
    with socket.create_server((HOST, free_port())) as other_program:
        last = Address(other_program.getsockname()[1], "secret")
        keep_address(path, last)
        port, token = choose_address(path, 0)
        assert port == 0 and token != last.token
    assert choose_address(path, 0) == choose_address(path, last.port) == last
    assert path.stat().st_mode & 0o077 == 0
    path.write_text("{")
    assert choose_address(path, 0).token != last.token
