"""What the rules decide, whatever the model thinks."""

import unicodedata

import pytest
import regex

from weiseg import Segmenter
from weiseg.errors import InvalidInputError
from weiseg.text.scan import Scanner

WHOLE = {
    "url": [
        "http://example.com/A6xK9pQ",
        "HTTPS://Example.com:8080/a/b.html?x=1&y=2,3#top",
        "https://example.org/wiki/Tea_(drink)",
        "https://example.com/go?to=http://example.net/a",
        "www.example.net",
        "www.example.de/x",
        "example.cn/zQ9",
        "shop.example.com.cn",
        "ｈｔｔｐ：／／ｅｘａｍｐｌｅ．ｃｏｍ",
    ],
    "email": ["jobs@example.com", "20480001@example.net", "first.last+tag@mail.example.co.uk"],
    "emoticon": [
        "[哈哈]",
        "[笑cry]",
        "[doge]",
        "[新的表情符号]",
        "[tv_大哭]",
        "[带着小猫去散步]",
        "[lxhx打个滚]",
        "[真V5]",
        "(T_T)",
        "O(∩_∩)O",
        "╮(╯▽╰)╭",
        "\\(^o^)/",
        "_(:з」∠)_",
    ],
    "markup": [
        "&nbsp;",
        "&#39;",
        "&#x1F600;",
        "&amp;quot;",
        "<br/>",
        "</a>",
        "<a href='http://example.com/#a'>",
    ],
    "emoji": [
        "👨‍👩‍👧‍👦",
        "👍🏿",
        "🇨🇳",
        "1️⃣",
        "#️⃣",
        "❤️",
        "🏳️‍🌈",
        "🧑🏽‍🚀",
        "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
    ],
    "number": [
        "8.7",
        "1,284,306",
        "12.5%",
        "10:30",
        "10：30",
        "８３０６",
        "３６．８",
        "192.168.0.1",
        "1,200.50",
        "2031-05-20",
        "2030/1/8",
        "20/11/2030",
        "3-1",
        "1/3",
    ],
    "latin": [
        "café",
        "cafe\u0301",
        "don't",
        "don’t",
        "C++",
        "C#",
        ".NET",
        "Node.js",
        "ASP.NET",
        "Wi-Fi",
        "R&B",
        "iPhone15",
        "5G",
        "2.5kg",
        "8Gen1",
        "ＰＰＴ",
    ],
}


@pytest.mark.parametrize(("kind", "token"), [(kind, token) for kind in WHOLE for token in WHOLE[kind]])
@pytest.mark.parametrize("frame", ["{}", "请看，{}。", "（{}）", "好 {}\u200b好"])
def test_one_token_with_its_kind(zh, kind, token, frame):
    assert (token, kind) in [(found.text, found.kind) for found in zh.tokenize(frame.format(token))]


@pytest.mark.parametrize("token", [token for tokens in WHOLE.values() for token in tokens])
def test_never_cut_inside_when_glued_to_han(zh, token):
    assert any(token in word for word in zh.cut(f"我觉得{token}还可以"))


@pytest.mark.parametrize(
    "spaced",
    [
        "http://example.com/a http://example.com/b",
        "look http://example.com/a",
        "http://example.com/a .",
        "http://example.com/a , ok",
        "http://example.com/a # 话题 #",
        "http://example.com/a @小王",
        "@橘猫Momo-07 ：",
        "@小王 @小李",
        "@小王 http://example.com",
        "@阿卜杜·热合曼 ！",
        "😂 😂 🇨🇳 🇯🇵",
        "1️⃣ 2️⃣",
        "7 1️⃣",
        "[泪] [泪]",
        "100 ， 200",
        "1 , 23",
        "# C #",
        "C# , F#",
        "。 。 ！ ？",
        "（ ...... ） （ —— ） （ ~~~ ）",
        "《 好 》 ，",
        "http://example.com/a &nbsp; &nbsp;",
        "OK &quot; mx7 &gt; R&B",
        "20% - 30%",
        "好 (^_^) ， ok (>_<) ok",
        "好 ~~ 好 ... 好 ～",
        "好 · ，",
    ],
)
def test_neighbours_stay_apart(zh, spaced):
    assert zh.cut(spaced.replace(" ", "")) == spaced.split()


@pytest.mark.parametrize(
    ("text", "number", "is_found"),
    [
        ("最低气温-5℃", "-5", True),
        ("今晚-8~-3.5度", "-3.5", True),
        ("涨幅：-2.1%", "-2.1%", True),
        ("气温5℃-12℃", "-12", False),
        ("本月4日-7日", "-7", False),
        ("10:00 -12:00", "-12:00", False),
    ],
)
def test_a_hyphen_is_a_minus_sign_only_where_no_number_comes_before(zh, text, number, is_found):
    assert any(word.startswith(number) for word in zh.cut(text)) == is_found


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("#穿搭 #ootd", ["#穿搭", "#ootd"]),
        ("今天穿这个#秋天的_第1杯 #ootd，好看", ["#秋天的_第1杯", "#ootd"]),
        ("#穿搭 今天不错 #周末#", ["#穿搭", "#周末#"]),
        ("#穿搭&nbsp;#ootd", ["#穿搭", "#ootd"]),
        ("#两 个词 # 好", ["#两 个词 #"]),
        ("it&#39;s Tom&#39;s", []),
        ("排名 #1", []),
    ],
)
def test_tags_without_a_closing_mark(zh, text, topics):
    assert [text[start:end] for start, end in zh.topics(text)] == topics


def test_no_two_vietnamese_syllables_share_a_symbol():
    vowels = [
        unicodedata.normalize("NFC", v + tone)
        for v in "aăâeêioôơuưy"
        for tone in ["", *"\u0300\u0301\u0303\u0309\u0323"]
    ]
    syllables = {
        onset + v + coda for onset in ("", "l", "th") for v in vowels for coda in ("", *"cimnoptuy", "ng")
    }
    assert len(set(Scanner("vi")([" ".join(syllables)]).symbols)) == len(syllables)


def test_a_repost_mark_ends_a_link(zh):
    words = zh.cut("http://example.com/a//@小王:好")
    assert words[0] == "http://example.com/a"
    assert "@小王" in words


@pytest.mark.parametrize(
    "text",
    [
        "[八个字就太长了吧]",
        "[共2张]",
        "(a+b)",
        "(α+β)",
        "(★★★★☆)",
        "<y and z=1>",
        "<a href=x\u2003y>",
        "(n≥3)",
        "(привет)",
        "(……)",
        "(°C)",
        "&bogus;",
        "<District 9>",
        "<a b c>",
        "[12]",
        "［哈哈］",
        "[]",
        "@",
        "@" + "长" * 31,
        "a@b",
        "http://",
        "Node.js",
    ],
)
def test_near_misses_are_ordinary_text(zh, text):
    assert not {token.kind for token in zh.tokenize(text) if token.text == text} & {
        "emoticon",
        "mention",
        "email",
        "url",
        "markup",
    }


def test_emoji_are_grapheme_clusters(zh):
    text = "".join(WHOLE["emoji"] * 2) + "🇩🇪🇫🇷🇮"
    assert zh.cut(text) == regex.findall(r"\X", text)


def test_a_topic_has_marks_an_inside_and_a_span(zh):
    text = "今天#周末天气#和＃1号＃，还有#没关上"
    assert [text[start:end] for start, end in zh.topics(text)] == ["#周末天气#", "＃1号＃"]
    assert [(token.text, token.kind) for token in zh.tokenize(text)[1:5]] == [
        ("#", "topic"),
        ("周末", "word"),
        ("天气", "word"),
        ("#", "topic"),
    ]


@pytest.mark.parametrize(
    "gap", [" ", "\u3000", "\t", "\r\n", "\u200b", "\u200e", "\ufeff", "\u2060", "\u202a"]
)
def test_spaces_and_invisible_marks_separate_and_belong_to_no_word(zh, gap):
    assert zh.cut(f"{gap}开{gap}心{gap}6{gap}2.8{gap}") == ["开", "心", "6", "2.8"]


def test_script_and_width_are_folded_for_the_model_only(zh):
    plain, other = "我们觉得这个问题很难解决,花了36.8元", "我們覺得這個問題很難解決，花了３６．８元"
    assert [token[1:] for token in zh.tokenize(plain)] == [token[1:] for token in zh.tokenize(other)]
    assert "".join(zh.cut(other)) == other


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("url", "http://example.com/a"),
        ("email", "jobs@example.com"),
        ("mention", "@今天天气很好"),
        ("emoticon", "[哈哈]"),
        ("number", "1,284"),
        ("latin", "Node.js"),
        ("markup", "&nbsp;"),
    ],
)
def test_a_rule_can_be_turned_off(zh, rule, text):
    assert len(zh.scan([text]).gaps) == 1
    assert len(zh.with_options(rules={rule: False}).scan([text]).gaps) > 1


def test_rules_that_only_mark_gaps_can_be_turned_off(zh):
    assert all(zh.scan(["好#好#好😀好，好"]).gaps)
    free = zh.with_options(rules={"topic": False, "emoji": False, "punctuation": False})
    assert not any(free.scan(["好#好#好😀好，好"]).gaps[:-1])


def test_an_unknown_rule_is_named():
    with pytest.raises(InvalidInputError, match="unknown rule 'urls'"):
        Segmenter.load(rules={"urls": False})


@pytest.mark.parametrize(
    "piece", ["哈", "@", "[", "#", "a.", "http://", "a.com/(", "a@a", "1,", "<a ", "&", "1-", " #a", "\u0301"]
)
def test_nothing_is_truncated(zh, piece):
    text = piece * (100_000 // len(piece))
    assert "".join(zh.cut(text)) == text.replace(" ", "")
