"""A model as a folder: a manifest and the files that it names. It holds no code and never changes."""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.data.sentence import LANGUAGES
from weiseg.errors import DamagedBundleError, NotFoundError
from weiseg.system.folders import new_folder
from weiseg.text.rules import RULES
from weiseg.text.scan import Scanner
from weiseg.text.spelling import ACCENT_BIT, FORMAT_1_ACCENT_BIT

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SHIPPED_FOLDER = Path(__file__).parents[1] / "models" / "zh"
SHIPPED = {"zh": MANIFEST, "zh-fast": "manifest-fast.json"}
"""The shipped models are two manifests in one folder, so that they share their tables."""

_LARGEST_WEIGHT = 60_000
_SUFFIXES = {"network": "onnx", "words": "json"}


@dataclass(frozen=True)
class Manifest:
    language: str
    preset: str
    rules: dict[str, bool]
    settings: dict[str, Any]
    """The preset's sizes and features, as they were in training."""
    dev_scores: dict[str, float] = field(default_factory=dict)
    credits: list[str] = field(default_factory=list)
    replays_example: bool = False
    """Whether it descends from a shipped model, so that further training replays the example corpus."""
    parts: dict[str, dict[str, str]] = field(default_factory=dict)
    """The `file` and `sha256` of each part."""
    doubt: float | None = None
    """The LSTM reads only around gaps where the cheap network's margin is under this. None is everywhere."""
    lstm_weight: float = 0.5
    """The LSTM's share where both networks score a unit. A mean is a little more accurate than either."""
    accent_bit: int = ACCENT_BIT
    """How its keys spell accents. A model that continues from format 1 keeps that format's way."""
    format_version: int = FORMAT_VERSION

    def scanner(self, rules: Mapping[str, bool] | None = None) -> Scanner:
        """The scanner whose symbols the model's tables are keyed by, under its own rules or others."""
        return Scanner(self.language, rules or self.rules, self.accent_bit)

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False, indent=2).encode() + b"\n"


class _StoredParts(Mapping[str, bytes]):
    """Reads a part, and checks it, each time that it is asked for."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._parts = folder, manifest.parts

    def __getitem__(self, part: str) -> bytes:
        entry = self._parts[part]
        content = _read(self._folder, entry["file"])
        if hashlib.sha256(content).hexdigest() != entry["sha256"]:
            raise _damaged(self._folder, f"{entry['file']} does not match its checksum")
        return content

    def __contains__(self, part: object) -> bool:
        return part in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True, eq=False)
class Bundle:
    """A verified bundle, which pickles to other machines.

    It is read whole, so that it outlives its folder. A shipped one stays on disk, to save memory.
    """

    name: str
    folder: Path
    manifest: Manifest
    contents: Mapping[str, bytes] = field(repr=False)
    id: str
    """Twelve hex digits that change with any part or setting."""
    manifest_file: str = MANIFEST

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> Self:
        """Opens a shipped model by name, or a bundle's folder."""
        name = os.fspath(model)
        shipped = isinstance(model, str) and name in SHIPPED
        folder, manifest_file = (SHIPPED_FOLDER, SHIPPED[name]) if shipped else (Path(name), MANIFEST)
        if not folder.is_dir():
            raise NotFoundError(f"no model {name!r}: it is neither a folder nor one of {', '.join(SHIPPED)}")
        written = _read(folder, manifest_file)
        manifest = _parse(written, folder)
        stored = _StoredParts(folder, manifest)
        contents = stored if shipped else dict(stored)
        identity = hashlib.sha256(written).hexdigest()[:12]
        return cls(
            name if shipped else folder.resolve().name, folder, manifest, contents, identity, manifest_file
        )

    def files(self) -> dict[str, Path]:
        """Copied into one folder under these names, the files make an equal bundle."""
        parts = {entry["file"]: self.folder / entry["file"] for entry in self.manifest.parts.values()}
        return {MANIFEST: self.folder / self.manifest_file} | parts

    def arrays(self, part: str) -> dict[str, NDArray[Any]]:
        with np.load(io.BytesIO(self.contents[part]), allow_pickle=False) as stored:
            arrays = dict(stored)
        for array in arrays.values():
            if array.dtype.kind == "f" and not np.abs(array).max(initial=0) < _LARGEST_WEIGHT:
                raise self.damaged(f"a weight in its {part} is not finite, or is far too large")
        return arrays

    def damaged(self, cause: str) -> DamagedBundleError:
        return _damaged(self.folder, cause)


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def write_bundle(folder: Path, manifest: Manifest, contents: Mapping[str, bytes]) -> Bundle:
    names = {part: f"{part}.{_SUFFIXES.get(part, 'npz')}" for part in contents}
    parts = {
        part: {"file": names[part], "sha256": hashlib.sha256(contents[part]).hexdigest()} for part in names
    }
    with new_folder(folder) as draft:
        for part, name in names.items():
            (draft / name).write_bytes(contents[part])
        (draft / MANIFEST).write_bytes(replace(manifest, parts=parts).to_json())
    return Bundle.open(folder)


def _damaged(folder: Path, cause: str) -> DamagedBundleError:
    return DamagedBundleError(f"the bundle in {folder} is damaged: {cause}")


def _read(folder: Path, name: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise _damaged(folder, f"{name} is missing")
    # Some installers link each file of a package to their cache, so only the shipped files may be links.
    is_linked_out = folder != SHIPPED_FOLDER and not path.resolve().is_relative_to(folder.resolve())
    if path.name != name or is_linked_out:
        raise _damaged(folder, f"{name} lies outside it")
    return path.read_bytes()


def _parse(data: bytes, folder: Path) -> Manifest:
    try:
        fields = json.loads(data)
        if (version := fields["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise DamagedBundleError(
                f"the bundle in {folder} has format version {version}, "
                f"and this weiseg reads up to {FORMAT_VERSION}"
            )
        if version == 1:
            fields |= {"rules": {"markup": True} | fields["rules"], "accent_bit": FORMAT_1_ACCENT_BIT}
        manifest = Manifest(**fields)
        sound = (
            manifest.language in LANGUAGES
            and manifest.rules.keys() == set(RULES)
            and manifest.accent_bit in (ACCENT_BIT, FORMAT_1_ACCENT_BIT)
            and (manifest.doubt is None or manifest.doubt >= 0)
            and 0 <= manifest.lstm_weight <= 1
            and isinstance(manifest.settings["viterbi"], bool)
            and manifest.parts.keys() > {"tables", "vocabulary"}
            and all(
                isinstance(part[key], str) for part in manifest.parts.values() for key in ("file", "sha256")
            )
        )
    except (ValueError, TypeError, KeyError, AttributeError):
        sound = False
    if not sound:
        raise _damaged(folder, f"{MANIFEST} is not a valid manifest")
    return manifest
