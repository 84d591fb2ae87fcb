"""Draws each group's keywords as a bar chart."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from weiseg.analysis.keywords import Keyword
from weiseg.errors import InvalidInputError
from weiseg.system.writing import whole_file

_FORMATS = ("svg", "png", "pdf")
_MOST_GROUPS, _MOST_WORDS, _COLUMNS, _TITLE_CHARACTERS = 12, 50, 4, 16
_SAMPLE = "词语这们"


class KeywordPlot:
    def __init__(self, path: Path, font: str | None) -> None:
        self._path, self._format = path, path.suffix.lower().removeprefix(".")
        if self._format not in _FORMATS:
            raise InvalidInputError("the name of a plot must end in .svg, .png or .pdf")
        try:
            from matplotlib import font_manager
        except ImportError:
            raise InvalidInputError("--plot needs matplotlib: pip install 'weiseg[plot]'") from None
        # matplotlib's own list of fonts is a cache, which misses any font installed since.
        fonts = [font] if font else sorted(font_manager.findSystemFonts(), key=_plainest_first)
        self._families = ["sans-serif"]
        if found := next(filter(_has_chinese, fonts), None):
            font_manager.fontManager.addfont(found)
            self._families.insert(0, font_manager.get_font(found).family_name)
        elif font:
            raise InvalidInputError(f"{font} is not a font that has Chinese characters")
        elif self._format != "svg":
            raise InvalidInputError(
                "no installed font has Chinese characters; install one such as Noto Sans CJK, give --font, "
                "or plot to an .svg file, whose viewer brings the font"
            )

    def draw(self, keywords: Sequence[Keyword], sizes: Counter[str]) -> None:
        """`sizes` has each group's number of posts."""
        import matplotlib
        from matplotlib.figure import Figure

        groups = sorted(group for group, _ in sizes.most_common(_MOST_GROUPS)) or [""]
        panels = [[one for one in keywords if one.group == group][:_MOST_WORDS] for group in groups]
        if sum(map(len, panels)) < len(keywords):
            click.echo(f"The plot shows at most {_MOST_GROUPS} groups of {_MOST_WORDS} words", err=True)
        rows, columns, bars = -(-len(groups) // _COLUMNS), min(len(groups), _COLUMNS), max(map(len, panels))
        style: dict[Any, Any] = {
            "font.family": self._families,
            "svg.fonttype": "none",
            "text.parse_math": False,
        }
        with matplotlib.rc_context(style), warnings.catch_warnings():
            if self._format == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure((3.6 * columns, (0.26 * bars + 0.9) * rows), dpi=150, layout="constrained")
            for place, (group, panel) in enumerate(zip(groups, panels, strict=True), 1):
                axes = figure.add_subplot(rows, columns, place)
                drawn = axes.barh([one.word for one in panel], [one.score for one in panel], color="#4477aa")
                axes.bar_label(drawn, [f"{one.posts:,}" for one in panel], padding=3, fontsize="small")
                name = group[:_TITLE_CHARACTERS].encode(errors="replace").decode()
                axes.set(title=f"{name} ({sizes[group]:,} posts)", ylim=(max(bars, 1) - 0.4, -0.6), xticks=[])
                axes.margins(x=0.15)
                axes.spines[["top", "right", "bottom"]].set_visible(False)
            figure.supxlabel("Bars show the score; numbers count posts", fontsize="small")
            with whole_file(self._path) as file:
                figure.savefig(file, format=self._format)


def _plainest_first(path: str) -> tuple[bool, str]:
    return not any(part in path.lower() for part in ("regular", "msyh.", "pingfang", "hei")), path


def _has_chinese(path: str) -> bool:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # not a font that FreeType reads
        return False
    return "last" not in font.family_name.lower() and all(map(font.get_char_index, map(ord, _SAMPLE)))
