"""catalog.json, and how one of an earlier format is brought up to date."""

from pathlib import Path

from google.protobuf import json_format

from weiseg.errors import InvalidInputError, PreconditionError
from weiseg.v1.catalog_pb2 import Catalog

FORMAT_VERSION = 2
CATALOG = "catalog.json"


def read_catalog(folder: Path) -> Catalog:
    """The catalog as it was written, in any format that `migrate` accepts."""
    try:
        catalog = json_format.Parse((folder / CATALOG).read_bytes(), Catalog(), ignore_unknown_fields=True)
    except (json_format.ParseError, UnicodeError, FileNotFoundError):
        raise InvalidInputError(f"{CATALOG} is missing or damaged") from None
    if not 1 <= catalog.format_version <= FORMAT_VERSION:
        raise PreconditionError(
            f"{CATALOG} has format {catalog.format_version}, and this weiseg reads 1 to {FORMAT_VERSION}"
        )
    return catalog


def migrate(catalog: Catalog) -> None:
    """Format 1 found a pool's latest job by the pool's name.

    Its other fields mean what they did. Its models have no `round_channel`, so none is ever pruned, and
    `curves.record_of` gives each of its curves to the first pool that it sees under that name.
    """
    if catalog.format_version == 1:
        for job in catalog.jobs:
            if job.pool:
                catalog.retrainings[job.pool].job_id = job.id
    catalog.format_version = FORMAT_VERSION


def catalog_bytes(catalog: Catalog) -> bytes:
    return (
        json_format.MessageToJson(catalog, preserving_proto_field_name=True, sort_keys=True).encode() + b"\n"
    )
