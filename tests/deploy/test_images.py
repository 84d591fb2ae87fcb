"""The Dockerfile's install steps, and the other ways to install, in clean venvs outside the checkout."""

import pytest

from tests.deploy.manifests import SERVICES
from tests.deploy.tools import ROOT, run

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(900)]


@pytest.fixture
def call(tmp_path):
    def call(image, *command, stdin=""):
        env = {"PATH": image.path, "HOME": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        return run(*command, env=env, cwd=tmp_path, stdin=stdin)

    return call


def segments_without_compiling(call, image, tmp_path):
    words = call(image, "weiseg", "segment", stdin="@小鹿 我们喜欢音乐\n")
    return words == "@小鹿 我们 喜欢 音乐\n" and not (tmp_path / "kernels").exists()


@pytest.mark.parametrize("name", SERVICES)
def test_a_target_serves_as_a_plain_user_and_only_the_trainers_has_torch(images, call, name):
    image = images[name]
    assert image.command == ["weiseg", "serve", name]
    assert int(image.config["USER"].partition(":")[0]) > 0
    listed = call(image, "python3", "-m", "pip", "list", "--format=freeze")
    installed = {line.partition("==")[0] for line in listed.split()}
    assert "weiseg" in installed
    assert ("torch" in installed) == (name == "trainer")


def test_the_wheel_is_under_40_mb_and_segments_without_compiling(images, call, tmp_path):
    (wheel,) = (images["base-packages"].workdir / "dist").iterdir()
    assert wheel.stat().st_size < 40e6
    assert segments_without_compiling(call, images["segmenter"], tmp_path)


def test_the_trainer_has_the_corpus_that_retraining_replays(images, call):
    script = "from weiseg_trainer.learning.example import example_corpus; print(len(example_corpus().train))"
    assert int(call(images["trainer"], "python3", "-c", script)) > 1000


def test_the_last_commit_installs_from_git_and_segments(images, call, tmp_path):
    image = images["base-packages"].copy(tmp_path / "venv")  # for its dependencies
    image.install("python3 -m pip uninstall --yes weiseg")
    image.install(f"python3 -m pip install git+{ROOT.as_uri()}")
    assert segments_without_compiling(call, image, tmp_path)
