"""Invents names, quantities, clock times and places, cut as docs/standard.md says."""

import random
from collections import Counter, defaultdict

from zh_model.lists import HAN, Lists

MEASURES = [
    *"个例名位人起件家所条次场项种款台辆架艘只头匹份张本篇部集首套间层座栋处批轮",
    *"箱包袋瓶杯碗盒支根颗粒枚块片双斤吨米克升亩元岁天周秒倍票单户局球站",
    *("公里", "公斤", "小时", "分钟", "人次", "剂次", "批次", "美元"),
]
_UNITS = ("ml", "g", "kg", "cm", "km", "GB", "mAh", "W", "L", "℃", "℃", "℃")
_COMMON = 300
_PLACE_ENDINGS = "区县镇山湖寺塔街路园门桥岛湾"
_DIGITS = "零一二三四五六七八九"
_NUMERALS_IN_NAMES = "一一一一一二三三四五六七九百千万双"
# Characters that are words on their own, which is what makes a name hard.
_WORDS_IN_NAMES = "小小小小大不无子之可如若有为向来去在与以是自得天人中上正多长行知见从同"
TITLES = (
    *(
        "先生",
        "女士",
        "小姐",
        "老师",
        "师傅",
        "教授",
        "医生",
        "主任",
        "经理",
        "老板",
        "掌柜",
        "同学",
        "警官",
        "律师",
    ),
    *("大爷", "大妈", "大娘", "大哥", "大姐", "阿姨", "兄弟", "姑娘", "师兄", "师弟", "师姐", "师妹", "师叔"),
)
_MANNERS = (
    *"笑怒叹喝叫急忙又便才骂惊喜",
    "冷笑",
    "苦笑",
    "低声",
    "沉声",
    "柔声",
    "淡淡",
    "缓缓",
    "摇头",
    "点头",
)
_DOUBLE_SURNAMES = ("欧阳", "上官", "司马", "诸葛", "慕容", "东方", "南宫", "令狐", "皇甫", "夏侯", "公孙")


def han_number(number: int) -> str:
    """From 1 to 99."""
    tens, ones = divmod(number, 10)
    return (_DIGITS[tens] * (tens > 1) + "十") * (tens > 0) + _DIGITS[ones] * (ones > 0)


class Fillers:
    def __init__(self, lists: Lists, chance: random.Random) -> None:
        self._chance, self._pick = chance, chance.choice
        self._listed = [entry.word for entry in lists.people if HAN.fullmatch(entry.word)]
        full = [name for name in self._listed if len(name) == 3]
        self._surnames = _flattened(Counter(name[0] for name in full), least=4)
        self._given = _flattened(Counter("".join(name[1:] for name in full)), least=2)
        self._before: defaultdict[str, list[str]] = defaultdict(list)
        given = set(self._given)
        for word in (entry.word for entry in lists.general if (entry.frequency or 0) > _COMMON):
            if len(word) == 2 and word[0] in given:
                self._before[word[1]].append(word[0])
        self._foreign = [
            entry.word for entry in lists.general if entry.tag == "nrt" and 2 <= len(entry.word) <= 4
        ]
        places = [entry.word for entry in lists.general if entry.tag == "ns" and (entry.frequency or 0) > 3]
        self._cities = sorted({place[:-1] for place in places if place[2:] == "市"}.intersection(places))
        self._spots = [place for place in places if len(place) > 1 and place[-1] in _PLACE_ENDINGS]

    def name(self) -> str:
        pick, lot = self._pick, self._chance.random()
        surname, first, second = pick(self._surnames), pick(self._given), pick(self._given)
        forms = (
            (0.22, pick(self._listed)),
            (0.52, surname + first + second),
            (0.68, surname + first),
            (0.75, surname + pick(_NUMERALS_IN_NAMES) + second),
            (0.85, surname + pick(_WORDS_IN_NAMES) + second),
            (0.87, surname + first + pick(_NUMERALS_IN_NAMES + first * 10)),
            (0.89, pick(_DOUBLE_SURNAMES) + pick([first, first + second])),
            (0.93, pick(["小" + first, "阿" + first, "老" + surname, "小" + surname])),
            (0.95, surname + pick(["某", "某", "某某"])),
            (1.0, pick(self._foreign) + "·" + pick(self._foreign)),
        )
        return next(name for limit, name in forms if lot < limit)

    def short_name(self) -> str:
        """Its neighbour could be its third character."""
        return self._pick([self._pick(self._surnames)] * 3 + ["小"]) + self._pick(self._given)

    def any_name(self) -> str:
        return self._pick([self.name, self.short_name])()

    def titled(self) -> list[str]:
        return [self._pick(self._surnames), self._pick(TITLES)]

    def speaker(self) -> list[str]:
        """As novels bring in what someone says."""
        return [self.any_name(), *self._pick([[], [self._pick(_MANNERS)], [self._pick(_MANNERS)]]), "道"]

    def name_before(self, following: str) -> str:
        """A name whose last character makes a common word with the next one, as in 王和平等."""
        if not self._before[following]:
            return self.name()
        middle = self._pick([self._pick(self._given)] * 3 + [""])
        return self._pick(self._surnames) + middle + self._pick(self._before[following])

    def people(self) -> list[str]:
        one, other, count = self.any_name(), self.name(), self._chance.randint(3, 12)
        leader = self._pick([one, one, self.name_before("等")])
        return self._pick(
            [
                [one, other],
                [one, other],
                [one, other, *self._pick([["两", "个", "人"], ["夫妇"], ["两", "人"], ["的", "粉丝"]])],
                [one, self._pick("和与跟、"), other],
                [leader, "等", self._pick([han_number(count), str(count)]), "人"],
                [leader, "等", "人"],
            ]
        )

    def quantity(self) -> list[str]:
        number = self._chance.randrange(2, 10 ** self._pick([1, 2, 2, 2, 3, 3, 4, 5]))
        written = han_number(number) if 2 < number < 100 and self._chance.random() < 0.3 else str(number)
        return [written, self._pick([*MEASURES, *"例" * 8])]

    def reading(self) -> list[str]:
        """An amount with its unit in letters or as a sign."""
        unit = self._pick(_UNITS)
        sign = self._pick(["", "", "-"]) if unit == "℃" else ""
        return [f"{sign}{self._chance.randrange(1, 10 ** self._pick([1, 2, 3]))}{unit}"]

    def clock(self, day: str) -> list[str]:
        hour, minute = (
            self._chance.randint(1, 12),
            self._pick([self._chance.randint(1, 59), *range(10, 60, 10)]),
        )
        if self._chance.random() < 0.2:
            hours, minutes = f"{hour}点", f"{minute}分"
        else:
            hours = ("两" if hour == 2 else han_number(hour)) + "点"
            minutes = "零" * (minute < 10) + han_number(minute) + "分"
        time = self._pick([[hours, minutes]] * 4 + [[hours], [hours + "半"], [hours + "多"]])
        return [day, *time] if self._chance.random() < 0.5 else time

    def dotted_place(self) -> list[str]:
        invented = self._pick(self._given) + self._pick(self._given) + self._pick(["", *_PLACE_ENDINGS])
        return [self._pick(self._cities), "·", self._pick([self._pick(self._spots), invented])]


def _flattened(counts: Counter[str], least: int) -> list[str]:
    """Each character, repeated so that common ones are drawn more often but rare ones still are."""
    return [
        character for character, count in counts.items() if count >= least for _ in range(round(count**0.7))
    ]
