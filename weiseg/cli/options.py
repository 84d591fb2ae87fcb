"""Options that mean the same in every command that has them."""

import click

from weiseg.files.records import INPUT_FORMATS
from weiseg.files.words import ENCODING_OPTION
from weiseg.text.rules import RULES

model = click.option(
    "--model", default="zh", metavar="M", help="A shipped model's name, or a bundle's folder."
)
lstm_everywhere = click.option(
    "--lstm-everywhere", is_flag=True, help="Run the LSTM on all the text, not only where a cut is in doubt."
)
encoding = click.option(
    "--encoding",
    default="utf-8",
    metavar="E",
    help="Of posts and gold text, such as gb18030, big5 or utf-16.",
)
words_encoding = click.option(ENCODING_OPTION, default="utf-8", metavar="E", help="Of word lists.")
field = click.option(
    "--field",
    metavar="NAME",
    help="The field or column that holds the post; its number, if a table has no header.  [default: text]",
)
id_field = click.option(
    "--id-field", metavar="NAME", help="The field or column that holds a post's id.  [default: id]"
)
input_format = click.option(
    "--input-format",
    type=click.Choice(INPUT_FORMATS),
    metavar="FORMAT",
    help=f"One of {', '.join(INPUT_FORMATS)}.  [default: by the file's extension]",
)
user_dicts = click.option(
    "--user-dict",
    "user_dicts",
    multiple=True,
    metavar="FILE",
    help="Words to keep whole, as `word [frequency] [tag] [!]`. Repeatable; later entries win.",
)
rules_on = click.option(
    "--rule", "rules_on", multiple=True, type=click.Choice(RULES), help="Turn a rule on. Repeatable."
)
rules_off = click.option(
    "--no-rule", "rules_off", multiple=True, type=click.Choice(RULES), metavar="RULE", help="Turn one off."
)


def switches(kind: str, on: tuple[str, ...], off: tuple[str, ...]) -> dict[str, bool]:
    if both := set(on) & set(off):
        raise click.UsageError(f"the {kind} {min(both)} is turned both on and off")
    return dict.fromkeys(on, True) | dict.fromkeys(off, False)
