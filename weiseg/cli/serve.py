"""`weiseg serve`: runs the services that register under the entry point group `weiseg.services`."""

from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from weiseg.cli.clients import PEM_FILE
from weiseg.errors import PreconditionError
from weiseg.serving import Service

if TYPE_CHECKING:
    from weiseg.serving.host import Runner
    from weiseg.serving.settings import Settings

_PORT = click.IntRange(0, 65535)
_POSITIVE = click.IntRange(min=1)
_INSTALLED = entry_points(group="weiseg.services")

data_dir_option = click.option(
    "--data-dir",
    envvar="WEISEG_DATA_DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="~/.local/share/weiseg",
    callback=lambda _context, _option, path: path.expanduser().absolute(),
    help="Folder for the trainer's store, a private Redis and downloaded models.",
)


def _service(name: str) -> Service:
    service: Service = _INSTALLED[name].load()
    return service


class _ServeCommand(click.Command):
    """Adds the services' own options, and gives every option its variable."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        added = [option for name in sorted(_INSTALLED.names) for option in _service(name).options]
        for option in (*self.params, *added):
            if isinstance(option, click.Option):
                option.envvar = "WEISEG_" + option.opts[0].removeprefix("--").replace("-", "_").upper()
        *own, help_option = super().get_params(ctx)
        return [*own, *added, help_option]


@click.command(cls=_ServeCommand)
@click.argument("names", nargs=-1, type=click.Choice(sorted(_INSTALLED.names)))
@click.option(
    "--host", default="127.0.0.1", help="Address to listen on. Beyond loopback, callers need a token."
)
@click.option("--port", type=_PORT, default=50051, help="gRPC port; 0 picks a free one.")
@click.option("--http-port", type=_PORT, help="Also answer the calls that do not stream, as JSON over HTTP.")
@click.option("--health-port", type=_PORT, help="Also answer health checks, in plaintext, on this port.")
@click.option("--metrics-port", type=_PORT, help="Serve Prometheus metrics on this port.")
@click.option("--model", default="zh", help="Shipped name or bundle folder, served until one is promoted.")
@click.option("--threads", type=_POSITIVE, default=1, help="Threads that share a large batch.")
@data_dir_option
@click.option("--trainer", metavar="HOST:PORT", help="The trainer to follow, if it runs elsewhere.")
@click.option("--selector", metavar="HOST:PORT", help="The selector with the labels, if it runs elsewhere.")
@click.option("--token", multiple=True, help="Accept this bearer token, with every right.")
@click.option("--segment-token", multiple=True, help="Accept this token for segmenting.")
@click.option("--label-token", multiple=True, help="Accept this token for labelling, and nothing else.")
@click.option("--select-token", multiple=True, help="Accept this token for labelling and managing pools.")
@click.option("--train-token", multiple=True, help="Accept this token for training and promoting.")
@click.option("--peer-token", help="Token to show to --trainer or --selector; else the first --token.")
@click.option("--tls-cert", type=PEM_FILE, help="Serve TLS with this certificate chain.")
@click.option("--tls-key", type=PEM_FILE, help="Key of the certificate.")
@click.option("--tls-client-ca", type=PEM_FILE, help="Require client certificates from this authority.")
@click.option("--tls-ca", type=PEM_FILE, help="Authority to trust when calling --trainer or --selector.")
@click.option("--allow-unauthenticated", is_flag=True, help="Listen beyond loopback and let anybody in.")
@click.option("--max-calls", type=_POSITIVE, default=1024, help="Calls in flight; more are refused.")
@click.option(
    "--max-connection-age",
    type=click.IntRange(1, 2_000_000),
    default=300,
    help="Seconds until a client is asked to reconnect, and so finds new replicas.",
)
@click.option(
    "--grace", type=click.FloatRange(min=0), default=20, help="Seconds that open calls get on SIGTERM."
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="Least to log.",
)
def serve(names: tuple[str, ...], **options: Any) -> None:
    """Serve the named services over gRPC, or all of them, on one port.

    Every option is also a variable: --data-dir is WEISEG_DATA_DIR.
    """
    import asyncio

    from weiseg.serving import host

    asyncio.run(host.serve(*prepare(names, options)))


def prepare(names: tuple[str, ...], options: dict[str, Any]) -> tuple["Settings", dict[str, "Runner"]]:
    """What `host.serve` takes, from the arguments of `weiseg serve`."""
    from weiseg.serving.settings import Settings

    runners: dict[str, Runner] = {}
    for name in sorted(_INSTALLED.names):
        service = _service(name)
        own = {str(option.name): options.pop(str(option.name)) for option in service.options}
        if names and name not in names:
            continue
        try:
            service.check_installed()
            runners[name] = partial(service.run, **own)
        except PreconditionError as error:
            if names:
                raise
            click.echo(f"Not running the {name}: {error}", err=True)
    return Settings(**options), runners
