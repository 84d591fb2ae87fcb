import pickle

import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import weiseg
import weiseg.jieba

POSTS = ["这杯云顶雾芽有点甜", "云顶雾芽，云顶雾芽！", "今天下雨"]


def jieba_tokenizer():
    tokenizer = weiseg.jieba.Tokenizer()
    tokenizer.add_word("云顶雾芽")
    return tokenizer.lcut


@pytest.mark.parametrize(
    "make", [lambda: weiseg.Segmenter.load(user_words=["云顶雾芽"]).cut, jieba_tokenizer]
)
def test_a_vectorizer_clones_and_pickles_with_its_dictionary(make):
    fitted = clone(CountVectorizer(tokenizer=make(), token_pattern=None)).fit(POSTS)
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.transform(POSTS).toarray()[:, restored.vocabulary_["云顶雾芽"]].tolist() == [1, 2, 0]
