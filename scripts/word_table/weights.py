"""Fits the weights that choose among a word's candidate tags in context."""

from itertools import chain

import numpy as np
from scipy import optimize, sparse, special

from weiseg.analysis import tagmodel
from weiseg.analysis.tagmodel import CANDIDATES, CONTEXT, MAX_CANDIDATES, OPEN_TAGS, TAG_BITS
from weiseg.kernels.compiling import kernel
from weiseg.text.characters import character_table
from weiseg.text.scan import codes_of


@kernel
def feature_places(rows, wanted, slots):
    places = np.empty((len(wanted), tagmodel.FEATURES), np.int32)
    for index, row in enumerate(wanted):
        tagmodel.locate_features(rows, row, slots, places[index])
    return places


def examples(sentences, slots):
    """For each tagged word that has a choice: its features, the tags it may take, and the right one."""
    words, tags = zip(*chain.from_iterable(sentences), strict=True)
    lengths = list(map(len, sentences))
    bounds = np.cumsum([0, *lengths], dtype=np.int32)
    rows = tagmodel.describe(codes_of("\n".join(words) + "\n"), bounds, character_table(True), slots)
    at = np.arange(len(words)) + CONTEXT * np.repeat(np.arange(len(sentences)) + 1, lengths)
    options = np.zeros((len(at), OPEN_TAGS), np.int64)
    options[:, :MAX_CANDIDATES] = rows[at, CANDIDATES, None] >> TAG_BITS * np.arange(MAX_CANDIDATES) & 63
    options[options[:, 0] == 0] = np.arange(1, OPEN_TAGS + 1)
    right = (options == np.array(tags)[:, None]) & (options > 0)
    useful = right.any(1) & (options[:, 1] > 0)
    return feature_places(rows, at[useful], slots), options[useful], right[useful]


def fit_weights(places, options, right):
    """Logistic regression over each word's options. A feature that is seen once gets no weight."""
    words, turns = np.nonzero(options)
    repeated = np.bincount(places.ravel())[places[words]] > 1
    used, columns = np.unique((places[words] + options[words, turns, None])[repeated], return_inverse=True)
    matrix = sparse.csr_matrix((np.ones(len(columns)), (np.nonzero(repeated)[0], columns)))

    def loss(weights):
        scores = np.full(options.shape, -np.inf)
        scores[words, turns] = matrix @ weights
        logs = special.log_softmax(scores, 1)
        errors = (np.exp(logs) - right)[words, turns]
        return weights @ weights - logs[right].sum(), matrix.T @ errors + 2 * weights

    fitted = optimize.minimize(
        loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 50}
    ).x
    weights = np.zeros(tagmodel.WEIGHTS, np.int8)
    weights[used] = np.round(fitted * 16).clip(-127, 127)
    return weights
