"""A blind comparison: a person judges a random draw of the places where two models differ.

Test labels spend nearly all of a person's time on words that both models get right. Here every answer
bears on the difference, so a hundred answers can show a gain that thousands of labels would miss.
"""

import hmac
import random
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from weiseg.analysis.diff import Words, in_batches
from weiseg.analysis.gain import ERRORS_OF_ONE_GAP, Gain, with_interval
from weiseg.analysis.places import Excerpt, Place, find_places
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post

Choice = Literal["first", "second", "tie"]

_START = 4  # Labels are looked up by so many characters. A shorter one is a word, not a sample.

# An id ends with its place's word count, so that answers can be kept and weighed without any text.
_QUESTION_ID = re.compile(r"[0-9a-f]{16}-([1-9][0-9]{0,5})")


class Question(NamedTuple):
    id: str
    first_words: Words
    second_words: Words
    excerpt: Excerpt


class Draw(NamedTuple):
    questions: list[Question]
    places_per_word: float
    """The places that differ, for each word that the two models give together."""


class Estimate(NamedTuple):
    new_better_count: int
    old_better_count: int
    tie_count: int
    gain: Gain | None


def unlabelled(posts: Iterable[Post], labels: Iterable[Sentence]) -> Iterator[Post]:
    """The posts that hold no label's text. In the others, a model that learned the labels always wins."""
    by_start: dict[str, list[str]] = defaultdict(list)
    for text in {label.text for label in labels if len(label.text) >= _START}:
        by_start[text[:_START]].append(text)
    for post in posts:
        starts = (
            by_start.keys() & {post.text[i : i + _START] for i in range(len(post.text))} if by_start else ()
        )
        if not any(text in post.text for start in starts for text in by_start[start]):
            yield post


class BlindComparison:
    """The secret `key` gives each place its id and decides which model's words come first."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def draw(
        self,
        old: Segmenter,
        new: Segmenter,
        posts: Iterable[str | Post],
        count: int,
        answered: Container[str] = (),
    ) -> Draw:
        """Up to `count` questions that are not yet `answered`. Copies of a post count once."""
        questions: dict[str, Question] = {}
        place_count = word_count = 0
        seen: set[int] = set()
        for batch in in_batches(posts):
            ids = {post.text: post.id for post in batch if hash(post.text) not in seen}
            seen.update(map(hash, ids))
            texts = list(ids)
            old_spans, new_spans = old.spans(texts), new.spans(texts)
            word_count += len(old_spans.starts) + len(new_spans.starts)
            for place in find_places(texts, old_spans, new_spans):
                place_count += 1
                question = self._question(place, ids[place.text])
                if question.id not in answered:
                    questions[question.id] = question
        drawn = random.SystemRandom().sample(list(questions.values()), min(count, len(questions)))
        return Draw(drawn, place_count / max(word_count, 1))

    def estimate(self, answers: Mapping[str, Choice], places_per_word: float) -> Estimate:
        """The gain in F1 on the posts that the questions were drawn from.

        1 - F1 is the missed and the wrong words over all words, gold and output together. At a place,
        the worse model has `word_count` more of those, and at a tie neither has.
        """
        if not answers:
            return Estimate(0, 0, 0, None)
        saved_errors = np.array(
            [self._winner(*answer) * word_count_of(answer[0]) for answer in answers.items()]
        )
        points_per_error = 100 * places_per_word / len(answers)
        terms = saved_errors * points_per_error
        gain = with_interval(float(terms.sum()), terms, ERRORS_OF_ONE_GAP * points_per_error)
        wins, losses = int((saved_errors > 0).sum()), int((saved_errors < 0).sum())
        return Estimate(wins, losses, len(answers) - wins - losses, gain)

    def _question(self, place: Place, post_id: str) -> Question:
        question_id = f"{self._digest(f'place {place.start} {place.text}').hex()[:16]}-{place.word_count}"
        first, second = place.old_words, place.new_words
        if self._new_is_first(question_id):
            first, second = second, first
        return Question(question_id, first, second, place.excerpt(post_id))

    def _winner(self, question_id: str, choice: Choice) -> int:
        """1 for the new model, -1 for the old one and 0 for a tie."""
        if choice == "tie":
            return 0
        return 1 if (choice == "first") == self._new_is_first(question_id) else -1

    def _new_is_first(self, question_id: str) -> bool:
        return self._digest(f"order {question_id}")[0] % 2 == 1

    def _digest(self, text: str) -> bytes:
        return hmac.digest(self._key, text.encode(errors="surrogatepass"), "sha256")


def word_count_of(question_id: str) -> int:
    if not (match := _QUESTION_ID.fullmatch(question_id)):
        raise InvalidInputError("an answer must name a question by the id that it was drawn with")
    return int(match[1])
