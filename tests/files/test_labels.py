import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.gold import read_gold
from weiseg.files.labels import Label, format_labels, read_labels

WORDS = [["#", "天气", "真", "好"], ["出去", "走一走"]]


def conllu(*rows):
    return "".join(row + ("\n" if row[:1] in {"#", ""} else "\t_" * 8 + "\n") for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        "# 天气 真 好\n出去 走一走\n",
        "\ufeff#  天气  真  好  \r\n\r\n出去  走一走  ",
        "#\u3000天气\t真 好\r出去\u3000走一走\r",
        "# S\n天 B\n气 E\n真 S\n好 S\n\n出 B\n去 E\n走 B\n一 M\n走 E\n",
        "#\tS\r\n天\tB\r\n气\tE\r\n真\tS\r\n好\tS\r\n\r\n\r\n出\tB\r\n去\tE\r\n走\tB\r\n一\tI\r\n走\tE",
        "# B-CWS\n天 B-CWS\n气 I-CWS\n真 B-CWS\n好 B-CWS\n\n出 B-CWS\n去 I-CWS\n走 B-CWS\n一 I-CWS\n走 I-CWS",
        conllu(
            "# text = #天气真好", "1\t#", "2\t天气", "3\t真", "4\t好", "", "1\t出去", "1.1\t去", "2\t走一走"
        ),
        conllu("1\t#", "2-3\t天气", "2\t天", "3\t气", "4\t真", "5\t好", "", "1\t出去", "2\t走一走"),
        "\n".join(json.dumps({"words": words}) for words in WORDS),
        "#/w 天气/n 真/d 好/a\n出去/v 走一走/vl\n",
        "#_PU 天气_NN 真_AD 好_VA\n出去_VV 走一走_VV\n",
        "19980101-01-001-001/m  #/w  [天气/n  真/d]nt  好/Ag\n[出去/v 走一走/ude1]/nz\n",
        "#/S 天/B 气/E 真/S 好/S\n出/B 去/E 走/B 一/M 走/E\n",
    ],
)
def test_every_gold_format_gives_the_same_sentences(saved, text):
    assert read_gold(saved(text)) == [Sentence.from_words(words) for words in WORDS]


def test_the_bakeoff_files_load_in_their_own_encoding(saved):
    assert read_gold(saved("迈向  新  世纪  \r\n", encoding="gbk"), encoding="gbk")[0].words == [
        "迈向",
        "新",
        "世纪",
    ]


def test_underscores_join_syllables_in_vietnamese_only(saved):
    path = saved("học_sinh đi học _\n")
    [sentence] = read_gold(path, "vi")
    assert (sentence.text, sentence.words) == ("học sinh đi học _", ["học sinh", "đi", "học", "_"])
    assert "".join(format_labels([Label(sentence)], "text")) == "học_sinh đi học _\n"
    assert read_gold(path)[0].words[0] == "học_sinh"


def task(*spans, **extra):
    regions = [{"type": "labels", "value": {"start": start, "end": end}} for start, end in spans]
    return {"id": 7, "data": {"text": "天气真好"}, "annotations": [{"result": regions, **extra}]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n \n", "is empty"),
        ("小 B-PER\n林 I-PER\n来 O\n了 O\n", "entity tags"),
        ("小 B-PER\n林 E-PER\n北 B-LOC\n京 E-LOC\n。 O", "entity tags"),
        ("小\tnr\tB-PER\n来\tv\tO\n", "entity tags"),
        ("小/B-PER 林/I-PER 来/O", "entity tags"),
        ("天 0\n气 1\n真 1\n好 1\n", "a tag or a number on each line"),
        ("天气\tNN\n真\tAD\n好\tVA\n啊\tSP\n", "a tag or a number on each line"),
        ("天 B\n气 E\n真 E\n", "line 3: the tag E"),
        ("天 B\n气 E\n真 S\n好 S\n啊 X\n", "line 5: expected a character"),
        (conllu("1\t天气") + "2\t好\n", "line 2: a CoNLL-U line"),
        (conllu("# text = 天气真好", "1\t天气", "2\t好"), "differ from the text after 2"),
        ('{"text": "天气真好", "words": ["天气", "真"]}', "record 1: the words differ"),
        ('{"text": "天气", "words": ["天气"], "unknown": [9]}', "unknown gap"),
        ('{"text": "天气"}', "expected `text` and a list of `words`"),
        ('{"words": ["天"]}\n{"words": [', "line 2: not valid JSON"),
        (json.dumps([task((0, 3), (2, 4))]), "task 7: the words differ from the text after 3"),
        (json.dumps([task((0, 2), (2, 9))]), "differ from the text after 2"),
    ],
)
def test_bad_gold_names_the_place_and_the_cause(saved, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_gold(saved(text))


def test_label_studios_export_counts_only_finished_tasks(saved):
    suggested = json.loads(
        "".join(format_labels([Label(Sentence.from_words("天气"))], "label-studio", suggested=True))
    )
    assert len(suggested[0]["predictions"][0]["result"]) == 2
    tasks = [task((2, 4), (0, 2)), task(was_cancelled=True), *suggested]
    assert [label.sentence.words for label in read_labels(saved(json.dumps(tasks, indent=2)))] == [
        ["天气", "真好"]
    ]


@st.composite
def labels(draw):
    gap = st.text(" \t\r\n\u3000\u200b\u2028\ufeff", max_size=2)
    part = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=3)
    text, spans = draw(gap), []
    for word in draw(st.lists(part | st.builds("{}\t{}".format, part, part), min_size=1, max_size=5)):
        spans.append((len(text), len(text) + len(word)))
        text += word + draw(gap)
    unknown = draw(st.frozensets(st.sampled_from(range(len(text))))) - {0}
    metadata = draw(st.dictionaries(st.text(max_size=4), st.text(max_size=4) | st.integers(), max_size=2))
    return Label(Sentence(text, tuple(spans), unknown), draw(st.text(max_size=4)), metadata)


@pytest.mark.parametrize("file_format", ["conllu", "jsonl", "label-studio"])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(labels(), max_size=3))
def test_a_round_trip_loses_nothing(tmp_path_factory, file_format, originals):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    path.write_bytes("".join(format_labels(originals, file_format)).encode())
    assert read_labels(path) == originals


def test_words_that_hold_the_tags_mark_survive(saved):
    assert read_gold(saved("//w [/w 1/2/m ]/w"))[0].words == ["/", "[", "1/2", "]"]
    assert read_gold(saved("học_sinh/N đi/V"), "vi")[0].words == ["học sinh", "đi"]


def test_a_bad_annotation_is_named_and_costs_only_its_task(saved, caplog):
    tasks = [task((0, 2)) | {"id": 41}, task() | {"id": 42}, task((0, 2), (0, 2), (2, 4))]
    assert [label.sentence.words for label in read_labels(saved(json.dumps(tasks)))] == [["天气", "真好"]]
    [warning] = caplog.messages
    assert warning.endswith("left out task 41: the words differ from the text after 2 characters")


@pytest.mark.parametrize("export", ["json", "json-min", "json-of-0.1.0"])
def test_a_gap_that_a_person_changed_is_no_longer_unknown(saved, export):
    guess = Label(Sentence.from_words(["天", "气", "真好"])._replace(unknown=frozenset({1, 2, 3})), "s1")
    [sent] = json.loads("".join(format_labels([guess], "label-studio", suggested=True)))
    fixed = task((0, 2), (2, 3), (3, 4))
    if export == "json-min":
        regions = [region["value"] | {"labels": ["word"]} for region in fixed["annotations"][0]["result"]]
        first = sent["data"] | {"id": 7, "annotation_id": 1, "words": [regions[0] | {"end": 4}]}
        returned = [first, first | {"words": regions}, {"id": 8, "text": "没人标", "annotation_id": 3}]
    elif export == "json":
        returned = [fixed | {"data": sent["data"], "predictions": [5]}]
    else:
        data = {name: sent["data"][name] for name in ("text", "id", "unknown")}
        returned = [fixed | {"data": data, "predictions": sent["predictions"]}]
    [label] = read_labels(saved(json.dumps(returned)))
    assert (label.id, label.sentence.words, label.sentence.unknown) == ("s1", ["天气", "真", "好"], {2})


@pytest.mark.parametrize("row", ["{},{}", "{};{}", '"{}"\t"{}"', "{} CN {}", "{}\t{}\tok", "7,{},{}-PER"])
def test_tagged_characters_in_a_table_are_not_read_as_sentences(saved, row):
    with pytest.raises(InvalidInputError, match="tag"):
        read_labels(saved("\n".join(map(row.format, "今天天气真好", "BEBESS"))))


def test_sentences_that_hold_a_tag_s_letter_are_no_table(saved):
    assert len(read_labels(saved("我 上 B 站\n穿 S 码\n去 B 站\n要 M 号\n这 是 E 盘\n"))) == 5
