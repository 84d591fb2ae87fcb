"""`weiseg keywords`: the top words of some posts, or those that set each group of posts apart."""

import json
from pathlib import Path
from typing import Any

import click

from weiseg.cli import options
from weiseg.cli.cleaning import cleaning_options
from weiseg.cli.reading import PostFiles, column, post_files
from weiseg.cli.rendering import table_rows
from weiseg.files.words import read_words
from weiseg.system.writing import whole_text


@click.command()
@post_files()
@click.option("--top", type=click.IntRange(1), default=20, metavar="N", help="Words for each group.")
@click.option("--by", metavar="FIELD", help="Group the posts by this field, and compare the groups.")
@click.option("--format", "file_format", type=click.Choice(["csv", "jsonl"]), default="csv")
@click.option("--bom", is_flag=True, help="Begin with a byte order mark, by which Excel knows UTF-8.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also draw the words, as .svg, .png or .pdf. Needs weiseg[plot].",
)
@click.option(
    "--font",
    type=click.Path(exists=True, dir_okay=False),
    help="A font file for --plot.  [default: an installed font that has Chinese]",
)
@cleaning_options
@options.model
@options.user_dicts
@options.words_encoding
def keywords(
    posts: PostFiles,
    top: int,
    by: str | None,
    file_format: str,
    bom: bool,
    plot: Path | None,
    font: str | None,
    cleaning: dict[str, Any],
    model: str,
    user_dicts: tuple[str, ...],
    words_encoding: str,
) -> None:
    """List the words that set RAW posts apart from everyday text or, with --by, each group from the rest.

    With no file it reads standard input. By default words are folded, and stop words, function words,
    numbers, dates and single characters are left out.
    """
    from weiseg.analysis.keywords import GroupCounts, content_cleaner
    from weiseg.cli.plotting import KeywordPlot
    from weiseg.segmenter import Segmenter

    picture = KeywordPlot(plot, font) if plot else None  # made first, to refuse before the posts are read
    entries = [entry for path in user_dicts for entry in read_words(path, words_encoding)]
    cleaner, counts = content_cleaner(Segmenter.load(model, entries), **cleaning), GroupCounts()
    for batch in posts.or_stdin().batches():
        groups = column(batch, by, None if counts.sizes else "--by") if by else [""] * len(batch.texts)
        counts.add(cleaner(batch.texts), groups)
    found = list(counts.keywords(top))
    if by and len(counts.sizes) == 1:
        click.echo(f"All posts have the same {by}, so they are compared with everyday text", err=True)

    names = ["group", "word", "count", "posts", "other_posts", "score"]
    shown = names if by else ["word", "count", "posts", "score"]
    records = [dict(zip(names, (*keyword[:-1], round(keyword.score, 1)), strict=True)) for keyword in found]
    if file_format == "csv":
        text = table_rows([shown, *([str(record[name]) for name in shown] for record in records)])
    else:
        rows = ({name: record[name] for name in shown} for record in records)
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    with whole_text("-") as output:
        # A group's name from JSON can hold half of a surrogate pair, which UTF-8 cannot.
        output.write("\ufeff" * bom + text.encode(errors="replace").decode())
    if picture:
        picture.draw(found, counts.sizes)
