"""A server's reply as a table, or whole as JSON."""

from collections.abc import Sequence
from typing import Any

import click

as_json_option = click.option("--json", "as_json", is_flag=True, help="Print the whole reply as JSON.")


def show(reply: Any, as_json: bool, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if as_json:
        from google.protobuf.json_format import MessageToJson

        click.echo(
            MessageToJson(reply, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
        )
        return
    cells = [
        header,
        *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
