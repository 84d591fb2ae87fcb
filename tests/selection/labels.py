"""Labels written and read as spaced text."""

from weiseg.client.selector_files import exported
from weiseg.data.sentence import Sentence
from weiseg.wire.selector import annotation_message, sentence_of


def label(words, unknown=(), **fields):
    sentence = Sentence.from_words(words.split())
    return annotation_message(sentence._replace(unknown=frozenset(unknown)), **fields)


def spaced(labels):
    return [" ".join(sentence_of(one).words) for one in labels]


def labelled_words(client, pool):
    return spaced(exported(client, pool))


def contributions(client, pool):
    people = client.get_pool(pool).pool.contributions
    return {one.annotator: (one.label_count, one.word_answer_count) for one in people}
