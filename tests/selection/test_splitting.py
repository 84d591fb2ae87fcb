import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.selection import PAPER_A, PAPER_B, jaccard, make_posts
from weiseg.selection.repeats import Chosen
from weiseg.selection.splitting import MAX_SAMPLE, sample_ids, split_posts


@pytest.mark.parametrize(
    ("post", "samples"),
    [
        ("今天的天气真不错。我们下午去爬山吧！", ["今天的天气真不错。", "我们下午去爬山吧！"]),
        ("好耶！周末终于可以休息了", ["好耶！周末终于可以休息了"]),
        ("他说：“明天不用加班了！”大家都很高兴", ["他说：“明天不用加班了！”", "大家都很高兴"]),
        ("这个办法真管用//@小林:我昨天刚试过一次//@阿May：没用", ["这个办法真管用", "我昨天刚试过一次"]),
        ("回复@小林:你说的那家店关门了", ["你说的那家店关门了"]),
        ("@小林 快来看这只小猫[哈哈] https://example.com/a?b=1", ["快来看这只小猫"]),
        ("第一行写的是标题\n第二行写的是正文", ["第一行写的是标题", "第二行写的是正文"]),
        ("#今天你运动了吗？来打卡#我跑了3.5公里", ["#今天你运动了吗？来打卡#我跑了3.5公里"]),
        (PAPER_A, [PAPER_A]),
        (PAPER_B, [PAPER_B]),
    ],
)
def test_posts_split_into_sentences_and_reposts(post, samples):
    pieces, _ = split_posts(["", post], "zh")
    assert list(pieces.texts) == samples
    assert list(pieces.posts) == [1] * len(samples)


@pytest.mark.parametrize(
    ("post", "samples"),
    [
        ("今天天气不错，我们去爬山吧！", ["今天天气不错，", "我们去爬山吧！"]),
        ("好耶，周末可以休息了，真棒", ["好耶，周末可以休息了，真棒"]),
        ("今天天气不错 我们去爬山吧", ["今天天气不错", "我们去爬山吧"]),
        ("刚买了一台新的iPhone 15手机真的很好用", ["刚买了一台新的iPhone 15手机真的很好用"]),
        ("#今天你运动了吗，快来打卡吧#我跑了三公里", ["#今天你运动了吗，快来打卡吧#", "我跑了三公里"]),
        ("他说：“明天不用加班了，”大家都很高兴", ["他说：“明天不用加班了，”大家都很高兴"]),
    ],
)
def test_clauses_end_at_a_pause_and_leave_no_fragment(post, samples):
    pieces, left_out = split_posts([post], "zh", clauses=True)
    assert (list(pieces.texts), left_out) == (samples, {})


@pytest.mark.parametrize(
    ("post", "reason"),
    [
        ("", "fragment"),
        ("转发微博", "fragment"),
        ("[哈哈][哈哈][笑而不语] @一个很长的名字", "fragment"),
        ("笑死我了哈哈哈哈哈", "run"),
        ("加油加油加油加油", "run"),
        ("What a lovely day it is", "script"),
        ("今日は天気が良いので散歩します", "script"),
        ("谢谢 @小林同学啊 @阿梅不吃香菜 @老周 你们的帮忙", "markup"),
    ],
)
def test_each_filter_counts_its_reason(post, reason):
    pieces, left_out = split_posts([post], "zh")
    assert (list(pieces.texts), left_out) == ([], {reason: 1})


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("ja", ["今日は天気が良いです。", "午後は散歩に行きます。"]),
        ("vi", ["Hôm nay trời rất đẹp.", "Chúng tôi đi dạo quanh hồ."]),
    ],
)
def test_other_languages_keep_their_own_script(language, sentences):
    assert split_posts([" ".join(sentences)], language)[0].texts.tolist() == sentences


def test_a_post_without_punctuation_is_cut_to_size():
    post = "".join(map(chr, range(0x4E00, 0x4E00 + 1000)))
    texts = split_posts([post], "zh")[0].texts
    assert "".join(texts) == post
    assert max(map(len, texts)) == MAX_SAMPLE


_PARTS = st.sampled_from(
    ["天气不错啊", "去爬山", "。", "//", "@林", ":", " ", "\n", "#", "[哈]", "”", "http://a.cn/b"]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(_PARTS | st.text(max_size=3)).map("".join), max_size=4), st.booleans())
def test_samples_are_slices_in_order_whatever_the_batch(posts, clauses):
    pieces, _ = split_posts(posts, "zh", clauses)
    assert list(pieces.texts) == [
        text for post in posts for text in split_posts([post], "zh", clauses)[0].texts
    ]
    previous = (0, 0)
    for text, post, offset in zip(*pieces[1:], strict=True):
        assert posts[post].startswith(text, offset) and (post, offset) >= previous
        previous = (post, offset + len(text))


def test_an_id_ignores_white_space_and_nothing_else():
    plain, spaced, traditional, swapped = sample_ids(
        ["买了iPhone", "买 了\u200b iPhone", "買了iPhone", "了买iPhone"]
    )
    assert plain == spaced
    assert len({plain, traditional, swapped}) == 3


def test_the_near_repeat_index_agrees_with_comparing_every_pair():
    texts, chosen, verdicts = [post.text for post in make_posts(300)], Chosen(), []
    for number, text in enumerate(texts):
        verdicts.append(chosen.has_near_repeat(text))
        assert verdicts[-1] == any(jaccard(text, earlier) > 0.6 for earlier in texts[:number])
        chosen.add(number, text)
    assert 0 < sum(verdicts) < len(texts)
