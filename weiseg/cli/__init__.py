"""The `weiseg` command. Subcommands register under the entry point group `weiseg.commands`."""

from importlib.metadata import entry_points
from typing import Any

import click

from weiseg.errors import WeisegError


class _Commands(click.Group):
    """Loads only the subcommand that is asked for, and reports known failures without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group="weiseg.commands").names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = entry_points(group="weiseg.commands", name=cmd_name)
        return next((entry.load() for entry in found), None)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on a closed pipe
        except MemoryError:
            raise click.ClickException("out of memory") from None
        except (WeisegError, OSError) as error:
            failure = click.ClickException(str(error))
            failure.exit_code = getattr(error, "exit_status", 1)  # type: ignore[misc]
            raise failure from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="weiseg")
def main() -> None:
    """Word segmentation for Chinese microblogs."""
