"""Lists the strings that the example corpus cuts in two ways, the most divided first."""

from collections import Counter, defaultdict

from weiseg_trainer.learning.example import example_corpus

MAX_WORDS = 3


def main() -> None:
    ways: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for words in (sentence.words for split in example_corpus() for sentence in split):
        for start in range(len(words)):
            for end in range(start + 1, min(start + MAX_WORDS, len(words)) + 1):
                ways["".join(words[start:end])][" ".join(words[start:end])] += 1
    divided = [cuts for string, cuts in ways.items() if string in cuts and len(cuts) > 1]
    for cuts in sorted(divided, key=lambda cuts: cuts.most_common(2)[1][1], reverse=True):
        print(" / ".join(f"{cut} {count}" for cut, count in cuts.most_common()))


if __name__ == "__main__":
    main()
