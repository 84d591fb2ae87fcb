"""The programs that `make test-deploy` installs, kept away from the user's clusters and settings."""

import json
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
BIN = ROOT / ".tools" / "deploy" / "bin"
CHART = ROOT / "deploy" / "chart"


class Failed(AssertionError):
    pass


def run(*command, env, cwd=None, stdin=""):
    """Gives the standard output. `env` is the whole environment."""
    done = subprocess.run(
        list(map(str, command)), env=env, cwd=cwd, input=stdin, capture_output=True, text=True
    )
    if done.returncode:
        raise Failed(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Tools:
    def __init__(self, home):
        assert (BIN / "helm").exists(), "the tools are missing: run `make test-deploy`"
        self.home = home
        self.kubeconfig = home / "kubeconfig"
        self.kubeconfig.touch(0o600)

    def __call__(self, name, *arguments, stdin="", **variables):
        isolated = {
            "HOME": str(self.home),
            "KUBECONFIG": str(self.kubeconfig),
            "DOCKER_HOST": f"unix://{self.home}/no-engine",
        }
        return run(BIN / name, *arguments, env=isolated | variables, stdin=stdin)

    def render(self, values, release="weiseg", namespace="words"):
        """The chart's objects."""
        arguments = ("template", release, CHART, "--namespace", namespace, "--values", "-")
        return list(filter(None, yaml.safe_load_all(self("helm", *arguments, stdin=json.dumps(values)))))

    def compose(self, **variables):
        """The Compose file as Compose itself resolves it, which needs no engine."""
        files = ("--file", ROOT / "deploy" / "compose.yaml", "--env-file", "/dev/null")
        config = ("--profile", "dashboard", "config", "--format", "json")
        return json.loads(self("docker-compose", *files, *config, **variables))
