"""Each statistic against values worked out by hand, and the counts against plain Python."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from weiseg.data.entry import Entry
from weiseg.kernels.keytable import key_table
from weiseg.model import features
from weiseg.text.characters import character_table
from weiseg.text.scan import Scanner, code_points
from weiseg.text.spelling import ACCENT_BIT, spelling_keys
from weiseg_trainer.learning import statistics
from weiseg_trainer.learning.counts import count_strings
from weiseg_trainer.learning.lexicon import lexicon_table
from weiseg_trainer.learning.raw import RawText

TINY = ["我爱茶，你爱茶", "他爱茶花。爱他"]


@pytest.fixture
def count(tmp_path):
    def count(lines, **options):
        (tmp_path / "raw.txt").write_text("\n".join(lines))
        return count_strings(RawText([tmp_path / "raw.txt"]).stretches(), **options)

    return count


def keys_of(*strings):
    return spelling_keys(*code_points(strings), character_table(True), ACCENT_BIT)[0]


def record(strings, string):
    return strings[strings["key"] == keys_of(string)[0]]


def test_accessor_and_punctuation_variety(count):
    strings = count(TINY)
    # Before 爱茶: 我, 你, 他. After it: a comma, a sentence's end (which counts as a mark) and 花.
    assert record(strings, "爱茶")["variety"].tolist() == [[3, 3, 0, 2]]
    assert record(strings, "你爱茶")["variety"].tolist() == [[1, 1, 1, 1]]


def test_pmi(count):
    strings = count(TINY)
    # 14 characters in three sentences make 11 pairs. 爱 is seen 4 times, 茶 3 times, and 爱茶 3 times.
    assert statistics.pmi(record(strings, "爱茶"), strings) == pytest.approx(
        np.log2((3 / 11) / (4 / 14 * 3 / 14))
    )


def test_z_scores():
    assert statistics.z_scores(np.array([1.0, 1, 3, 3])).tolist() == [-1, -1, 1, 1]


def test_the_numbers_that_the_network_reads(count):
    strings, empty = count(TINY), key_table(np.zeros(0, np.uint64))
    tables = features.Tables(
        empty,
        key_table(*statistics.pmi_table(strings)),
        key_table(*statistics.variety_table(strings)),
        empty,
        1,
        np.zeros(1, np.uint8),
    )
    units = Scanner()(["很爱茶吗"])
    found = features.look_up(units, tables)
    numbers = features.numbers(units, found, tables.variety, 14)
    # Only 爱茶 was seen twice. Its PMI of 2.16 rounds up to 3, and it leads in all but left PV.
    assert (found.pmi[1] >> features.CEILING_SHIFT) - features.CEILING_BASE == 3
    assert numbers[:, features.PMI_COLUMNS].tolist() == [[-2, -2], [-2, 0], [0, -2], [-2, -2]]
    assert np.argwhere(numbers[:, features.AV_COLUMNS] > 0.99).tolist() == [[0, 1], [1, 0], [2, 2], [3, 3]]
    assert np.argwhere(numbers[:, features.PV_COLUMNS] > 0.99).tolist() == [[2, 1]]
    assert numbers[:, 2:].min() == -1


def test_reposts_count_once(count):
    once = count(["今天下雨了", "带伞"])
    reposted = count(["今天下雨了", "带伞//@小王:今天下雨了", "今天下雨了", "//@小李:带伞//@小王:今天下雨了"])
    for string in ("下雨", "带伞"):
        assert record(reposted, string)["count"].tolist() == record(once, string)["count"].tolist() == [1]


def random_lines():
    chance = random.Random(0)
    alphabet = "天地人日月山水火木金土风雨花草鸟鱼"
    return sorted(
        {
            "".join(chance.choices(alphabet, [0.7**rank for rank in range(len(alphabet))], k=20))
            for _ in range(2000)
        }
    )


def test_counts_equal_plain_python(count):
    counts, before, after = Counter(), defaultdict(set), defaultdict(set)
    for line in random_lines():
        for size in (2, 3):
            for start in range(len(line) - size + 1):
                string = line[start : start + size]
                counts[string] += 1
                before[string].add(line[start - 1 : start])
                after[string].add(line[start + size : start + size + 1])
    strings = count(random_lines())
    found = {each["key"]: (each["count"], *each["variety"][:2]) for each in strings[strings["length"] > 1]}
    assert found == {
        key: (counts[string], len(before[string]), len(after[string]))
        for key, string in zip(keys_of(*counts), counts, strict=True)
    }


def test_under_a_memory_cap_rare_strings_go_and_frequent_ones_stay_exact(count):
    full, capped = count(random_lines()), count(random_lines(), max_slots=512)
    assert len(capped) <= 512 < len(full)
    assert record(capped, "天地").tobytes() == record(full, "天地").tobytes()


def test_antiword_probability_set_and_levels():
    vectors = np.array([[2, 0], [0, 3], [1, 1], [-1, 0], [-3, -4], [1, 0.1]], np.float32)
    seeds = np.array([0, 1], np.int32)
    probabilities = statistics.antiword_probability(vectors, seeds)
    assert probabilities[:5] == pytest.approx([0.5, 0.5, 0.5**0.5, -0.5, -0.7])
    assert statistics.antiword_set(vectors, seeds, a_round=1).tolist() == [0, 1, 2, 5, 3]
    assert statistics.discretise(np.array([-0.3, 0, 0.01, 0.71])).tolist() == [-1, -2, 1, 8]


def test_listed_words_mark_their_units():
    keys, values, factors = lexicon_table(
        [[Entry("研究", 900), Entry("研究生", 5), Entry("生命", 5), Entry("生命科学")]], "zh"
    )
    empty = key_table(np.zeros(0, np.uint64))
    words = features.look_up(
        Scanner()(["研究生命科学 研 究"]),
        features.Tables(
            key_table(keys, values), empty, empty, empty, len(factors), np.zeros(len(factors), np.uint8)
        ),
    ).words
    assert [np.flatnonzero(row).tolist() for row in words] == [
        [features.BEGIN_2, features.BEGIN_3],
        [features.END_2, features.MIDDLE_3],
        [features.BEGIN_2, features.END_3, features.BEGIN_LONG],
        [features.END_2, features.MIDDLE_LONG],
        [features.MIDDLE_LONG],
        [features.END_LONG],
        [],
        [],
    ]
    assert words[0, features.BEGIN_2] != words[2, features.BEGIN_2] == words[0, features.BEGIN_3]
