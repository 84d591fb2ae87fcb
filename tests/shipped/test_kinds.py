"""What people count in posts, in sentences that the models did not learn from."""

from weiseg import Segmenter

KINDS = {
    "a name with a numeral": [
        ("昨天高一鸣没来上课", "高一鸣"),
        ("这首歌是刘三元写的", "刘三元"),
        ("我同桌叫陈千帆", "陈千帆"),
    ],
    "a name beside a verb": [
        ("沈棠瞪了他一眼", "沈棠"),
        ("韩骁推了我一把", "韩骁"),
        ("方小禾跑得最快", "方小禾"),
    ],
    "a name beside a name": [("杨幂赵丽颖同框了", "赵丽颖"), ("郭志平等三人被带走", "郭志平")],
    "a measure word": [("湖南今天新增26例", "26"), ("共查获1348件假货", "1348"), ("又来了十七箱", "十七")],
    "a clock time": [("我九点四十五分到", "四十五分"), ("十一点十分准时开始", "十一点")],
    "a place with a dot": [("人在长沙·岳麓区", "长沙"), ("今天去了南京·夫子庙", "夫子庙")],
    "a name with a dot": [("主演是艾玛·汤普森", "艾玛·汤普森")],
    "slang": [
        ("周末想找个饭搭子", "饭搭子"),
        ("这届网友太会薅羊毛了", "薅羊毛"),
        ("今天的班味有点重", "班味"),
    ],
    "a brand or a title": [("下班去买杯霸王茶姬", "霸王茶姬"), ("我弟天天玩蛋仔派对", "蛋仔派对")],
}


def test_nine_in_ten_are_whole_and_most_of_each_kind():
    zh = Segmenter.load("zh")
    missed = {
        kind: [text for text, word in cases if word not in zh.cut(text)] for kind, cases in KINDS.items()
    }
    assert sum(map(len, missed.values())) <= sum(map(len, KINDS.values())) / 10, missed
    assert all(2 * len(missed[kind]) < len(cases) for kind, cases in KINDS.items()), missed
