"""Carries out the Dockerfile with no container engine: each stage is a folder, with this machine's Python."""

import json
import os
import re
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.deploy.tools import ROOT, run
from tests.support.processes import environment

_BASE_PATH = f"{Path(sys.base_prefix, 'bin')}:{os.defpath}"
_ABSOLUTE = re.compile(r"(?<!\S)/")


@dataclass
class Image:
    root: Path
    env: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)
    """The instructions that only set something, such as USER, by name."""

    @property
    def path(self):
        return self.inside(self.env.get("PATH", "$PATH")).replace("$PATH", _BASE_PATH)

    @property
    def workdir(self):
        return Path(self.inside(self.config.get("WORKDIR", "/")))

    @property
    def command(self):
        return [*json.loads(self.config["ENTRYPOINT"]), *json.loads(self.config["CMD"])]

    def inside(self, text):
        return _ABSOLUTE.sub(f"{self.root}/", text)

    def install(self, script):
        # Nothing is fetched but from pip's own index, and modules compile when they are first imported.
        env = environment(PATH=self.path, TORCH_INDEX="", PIP_COMPILE="0", PYTHONPATH="")
        self.workdir.mkdir(exist_ok=True)
        run("sh", "-c", self.inside(script), env=env, cwd=self.workdir)

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True, copy_function=os.link)
        # A script names its venv's Python by its full path, which in a real image stays the same.
        for script in root.glob("opt/*/bin/weiseg"):
            text = script.read_text().replace(str(self.root), str(root))
            script.unlink()  # it is a hard link
            script.write_text(text)
            script.chmod(0o755)
        return replace(self, root=root, env=dict(self.env), config=dict(self.config))


def stages():
    """{name: (parent, [(instruction, argument), ...])}"""
    text = (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", "")
    found = re.findall(r"^FROM (\S+) AS (\S+)\n(.*?)(?=^FROM |\Z)", text, re.M | re.S)
    return {name: (parent, re.findall(r"^([A-Z]+) (.*)", body, re.M)) for parent, name, body in found}


def copy_context(folder):
    """Copies what .dockerignore lets through. It ignores everything, and then names what to keep."""
    lines = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert lines[0] == "*"
    ignored = shutil.ignore_patterns(*(line.removeprefix("**/") for line in lines[1:] if line[0] != "!"))
    folder.mkdir()
    for path in (path for line in lines if line[0] == "!" for path in ROOT.glob(line[1:])):
        target = folder / path.relative_to(ROOT)
        target.parent.mkdir(exist_ok=True)
        if path.is_dir():
            shutil.copytree(path, target, ignore=ignored)
        else:
            shutil.copy(path, target)


class Images(dict):
    """Builds a stage when it is first asked for."""

    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        parent, instructions = stages()[name]
        root = self.folder / name
        if parent in stages():
            image = self[parent].copy(root)
        else:
            root.mkdir()
            image = Image(root)
        for instruction, argument in instructions:
            self._apply(image, instruction, argument)
        self[name] = image
        return image

    def _apply(self, image, instruction, argument):
        match instruction, argument.split():
            case "RUN", words if "python3" in words:
                image.install(argument)
            case "RUN", ["useradd", *_]:
                pass  # it would change this machine
            case "COPY", [".", "."]:
                copy_context(image.workdir)
            case "COPY", [stage, source, target]:
                link = Path(image.inside(target))
                link.parent.mkdir(parents=True)
                link.symlink_to(self[stage.removeprefix("--from=")].inside(source))
            case "ENV", pairs:
                image.env.update(pair.split("=", 1) for pair in pairs)
            case "ARG" | "CMD" | "ENTRYPOINT" | "EXPOSE" | "USER" | "WORKDIR", _:
                image.config[instruction] = argument
            case _:
                raise NotImplementedError(f"{instruction} {argument}")

    def files(self):
        """All that the images hold but for Python's bytecode, which a real build would have written."""
        walked = os.walk(self.folder)
        return {f"{folder}/{name}" for folder, _, names in walked for name in names if name[-4:] != ".pyc"}
