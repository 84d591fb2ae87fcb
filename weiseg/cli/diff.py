"""`weiseg diff`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from weiseg.cli import options
from weiseg.cli.clients import server_options
from weiseg.cli.reading import PostFiles, post_files
from weiseg.errors import InvalidInputError
from weiseg.files.lines import name_of
from weiseg.selection.items import Post

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient
    from weiseg.segmenter import Segmenter
    from weiseg.v1 import trainer_pb2 as pb
    from weiseg.wire.connection import Connection


@click.command()
@click.argument("old")
@click.argument("new")
@post_files(ids=True)
@click.option("--labels", multiple=True, metavar="FILE", help="Labels that NEW learned from. Repeatable.")
@click.option("--test", multiple=True, metavar="FILE", help="Labels to score both models on. Repeatable.")
@click.option("--top", type=click.IntRange(1, 1000), default=20, help="How many changed words to show.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--changed", is_flag=True, help="Print only the id, or the line number, of each changed post.")
@click.option("--search", is_flag=True, help="With --changed: compare the tokens of `segment --search`.")
@click.option("--judge", type=click.IntRange(1, 200), metavar="N", help="Judge N differences, blind.")
@click.option(
    "--answers",
    type=click.Path(dir_okay=False, path_type=Path),
    help="With --judge and files of posts: keeps the answers for another sitting.",
)
@options.user_dicts
@options.words_encoding
@server_options()
@click.option("--pool", metavar="P", help="With --server: whose posts and labels to use.  [default: default]")
def diff(
    old: str,
    new: str,
    posts: PostFiles,
    labels: tuple[str, ...],
    test: tuple[str, ...],
    top: int,
    as_json: bool,
    changed: bool,
    search: bool,
    judge: int | None,
    answers: Path | None,
    user_dicts: tuple[str, ...],
    words_encoding: str,
    server: "Connection | None",
    pool: str | None,
) -> None:
    """Show what changes if the model NEW takes the place of OLD.

    Each is a shipped model's name, a bundle's folder or, with --server, a stored model's id. With
    --server and no files, they are compared on a pool's posts and labels.
    """
    from weiseg.cli import diff_report as report

    on_server = bool(server and (pool or not (posts or labels or test or changed)))
    for is_wrong, advice in (
        (pool and not server, "--pool needs --server"),
        (search and not changed, "--search goes with --changed"),
        (answers and not judge, "--answers goes with --judge"),
        (changed + as_json + bool(judge) > 1, "give only one of --changed, --json and --judge"),
        (on_server and changed, "--changed names the posts of your files: leave out --pool"),
        (
            on_server and (labels or test or user_dicts or answers),
            "a pool brings its own labels: give no files of labels, words or answers",
        ),
        (on_server and judge and posts, "--judge takes either files of posts or --pool"),
        (judge and not on_server and (not posts or "-" in posts.paths), "--judge needs files of posts"),
    ):
        if is_wrong:
            raise click.UsageError(advice)
    trainer = None
    if server:
        from weiseg.client.trainer import TrainerClient

        trainer = click.get_current_context().with_resource(TrainerClient(server))
    if trainer and on_server:
        _compare_on_server(trainer, old, new, pool or "default", posts, top, as_json, judge)
        return

    from weiseg.analysis.blind import unlabelled
    from weiseg.analysis.diff import changed_posts, diff_models
    from weiseg.cli.judging import judge_here
    from weiseg.decoding.dictionary import Dictionary
    from weiseg.files.gold import read_gold
    from weiseg.files.labels import read_labels
    from weiseg.files.words import read_words
    from weiseg.wire.diff import diff_message

    words = Dictionary(entry for path in user_dicts for entry in read_words(path, words_encoding))
    before, after = (_load(model, trainer).with_options([words]) for model in (old, new))
    named = _named(posts if labels or test else posts.or_stdin())
    language = after.bundle.manifest.language
    taught = [label for path in labels for label in read_labels(path, language, posts.encoding)]
    if changed:
        report.write_lines(post.id for post in changed_posts(before, after, named, search))
    elif judge:
        fresh = unlabelled(named, (label.sentence for label in taught))
        report.write_lines([report.estimate_line(judge_here(before, after, fresh, judge, answers))])
    else:
        gold = [sentence for path in test for sentence in read_gold(path, language, posts.encoding)]
        result = diff_models(before, after, named, taught, gold)
        message = diff_message(result, top)
        if as_json:
            report.write_json(report.diff_fields(message) | {"changed_post_ids": result.posts.changed_ids})
        else:
            report.write_lines(report.diff_lines(message, has_labels=bool(labels), top=top))


def _compare_on_server(
    trainer: "TrainerClient",
    old: str,
    new: str,
    pool: str,
    posts: PostFiles,
    top: int,
    as_json: bool,
    judge: int | None,
) -> None:
    from weiseg.cli import diff_report as report
    from weiseg.cli.judging import judge_on_server
    from weiseg.v1.trainer_pb2 import Comparison

    comparison = Comparison(old_model=_stored_id(old), new_model=_stored_id(new), pool=pool)
    if judge:
        report.write_lines([report.estimate_line(judge_on_server(trainer, comparison, judge))])
        return
    named = list(_named(posts))
    texts = [post.text for post in named]
    if posts and not texts:  # With no text at all, the trainer would compare on the pool's posts.
        texts = [""]
    reply = trainer.diff(comparison.old_model, comparison.new_model, pool, texts=texts, top=top)
    if named:
        _name_examples(reply.diff, named)
    estimate = trainer.blind_estimate(comparison)
    if as_json:
        ids = {"changed_post_ids": [named[index].id for index in reply.changed_indexes]} if posts else {}
        report.write_json(report.diff_fields(reply.diff) | ids | {"blind": report.as_fields(estimate)})
    else:
        report.write_lines(report.diff_lines(reply.diff, has_labels=True, top=top))
        report.write_lines(["", report.estimate_line(estimate)] if estimate.HasField("gain") else [])


def _name_examples(diff: "pb.ModelDiff", posts: list[Post]) -> None:
    for change in diff.changes:
        for example in change.examples:
            example.source_id = posts[int(example.source_id)].id


def _stored_id(model: str) -> str:
    """A folder stands for its model, which the trainer must have."""
    from weiseg.model.bundle import SHIPPED, Bundle

    return Bundle.open(model).id if model not in SHIPPED and Path(model).is_dir() else model


def _load(model: str, trainer: "TrainerClient | None") -> "Segmenter":
    """A stored model is downloaded, so that any number of posts can be compared where they are."""
    from weiseg.model.bundle import SHIPPED
    from weiseg.segmenter import Segmenter

    if not trainer or model in SHIPPED or Path(model).is_dir():
        return Segmenter.load(model)
    with tempfile.TemporaryDirectory() as folder:
        return Segmenter(trainer.download_model(model, Path(folder) / "model"))


def _named(files: PostFiles) -> Iterator[Post]:
    """A post with no id is named by its number from 1, as FILE:NUMBER if the number alone could mislead."""
    for path in files.paths:
        count, prefix = 0, f"{name_of(path)}:" if len(files.paths) > 1 else ""
        for batch in files.read(path):
            if any(ids := files.ids(batch)) and not prefix:
                if count:
                    raise InvalidInputError(
                        f"{name_of(path)}: the first {count:,} posts have no id and later ones do, so their "
                        "numbers would pass for ids; give every post an id"
                    )
                prefix = f"{name_of(path)}:"
            for number, (text, post_id) in enumerate(zip(batch.texts, ids, strict=True), count + 1):
                yield Post(text, post_id or f"{prefix}{number}")
            count += len(ids)
