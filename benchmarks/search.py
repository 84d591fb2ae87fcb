"""How often a gold word, cut alone as a query, is among its sentence's search tokens, beside jieba."""

import jieba

from benchmarks import peers
from benchmarks.common import gold, parser_with_model, print_table
from weiseg import Segmenter


def recall(sentences, indexed, cut_batch, shortest):
    """In percent. Nobody searches for a mark, so a query must hold a letter or a digit."""
    found = []
    for sentence, terms in zip(sentences, map(set, indexed), strict=True):
        queries = [word for word in sentence.words if len(word) >= shortest and any(map(str.isalnum, word))]
        found += [terms.issuperset(query) for query in cut_batch(queries)]
    return 100 * sum(found) / len(found)


def main():
    arguments = parser_with_model(__doc__).parse_args()
    dev, ours = gold(arguments.data, "nlpcc2016", "dev"), Segmenter.load(arguments.model)
    texts, jieba_batch = [sentence.text for sentence in dev], peers.jieba_batch()
    systems = {
        "jieba": ([" ".join(jieba.cut_for_search(text)).split() for text in texts], jieba_batch),
        "weiseg": (ours.cut_batch(texts, search=True), ours.cut_batch),
    }
    counts = {name: sum(map(len, indexed)) for name, (indexed, _) in systems.items()}
    print_table(
        ["Search mode", "Recall, %", "Of words of two characters or more", "Terms, × jieba"],
        [
            [name, recall(dev, *system, 1), recall(dev, *system, 2), counts[name] / counts["jieba"]]
            for name, system in systems.items()
        ],
    )


if __name__ == "__main__":
    main()
