// The rules of docs/standard.md in brief, as [English, Chinese, examples]. A space marks a boundary.

export const RULES = [
  {
    title: ["Nouns and names", "名词与名称"],
    rules: [
      [
        "A compound of two full words is cut",
        "两个完整的词组成的复合词要切开",
        ["智能 手机", "复旦 大学", "有限 公司"],
      ],
      ["A one-character suffix stays on its noun", "单字后缀不切", ["投资者", "杭州市", "老师们", "中国队"]],
      ["人 is cut from a country", "国名后的“人”要切开", ["法国 人", "中国 人"]],
      [
        "A free one-character modifier is cut; 副 is not",
        "单字修饰语要切开，“副”除外",
        ["新 能源", "老 房子", "副主任"],
      ],
      ["A full name is one word; a title is another", "姓名是一个词，称谓另算", ["林晓舟", "小陈", "赵 女士"]],
      [
        "A brand, title of a work, abbreviation, slang word or idiom is one word",
        "品牌、作品名、简称、流行语和成语不切",
        ["支付宝", "流浪地球", "发改委", "一言难尽"],
      ],
      [
        "A word of position stays only on a noun of one character",
        "方位词在单字名词后不切，在较长的名词后切开",
        ["学校 里", "桌子 上", "网上", "心里"],
      ],
    ],
  },
  {
    title: ["Numbers and time", "数字与时间"],
    rules: [
      [
        "A number is one word, with its 第, 万, 亿, 多 or 余",
        "数字连同“第、万、亿、多、余”是一个词",
        ["第三", "3.5万", "40多"],
      ],
      ["A measure word or unit is another", "量词和单位要切开", ["一 个", "第一 次", "80亿 元"]],
      ["Each part of a date or time keeps its unit", "日期和时刻的每一部分带着单位", ["2031年 5月 20日", "9点 15分"]],
      ["Letters and digits together are one word", "连写的字母和数字不切", ["iPhone15", "5G"]],
    ],
  },
  {
    title: ["Determiners and adverbs", "指示词与副词"],
    rules: [
      [
        "这, 那, 每, 该 and the like are cut, but for settled words",
        "“这、那、每、该”等要切开，固定词除外",
        ["这 个", "每 人", "这些", "每天"],
      ],
      [
        "A degree adverb is cut, but for settled words",
        "程度副词要切开，固定词除外",
        ["很 好", "最 大", "很多", "很快", "越来越"],
      ],
      ["不 and 没 are cut, but for settled words", "“不”“没”要切开，固定词除外", ["不 是", "不 会", "没有", "不错"]],
      [
        "An adverb is cut from 是, 有 and 会, but for settled words",
        "副词与“是、有、会”切开，固定词除外",
        ["就 是", "还 有", "但是", "只是"],
      ],
    ],
  },
  {
    title: ["Verbs and marks", "动词与符号"],
    rules: [
      ["A one-character verb keeps a one-character result", "单字动词加单字补语不切", ["看到", "走出", "放在"]],
      [
        "A longer verb or complement is cut, as are 得 and 不",
        "较长的动词或补语要切开，“得”“不”也切开",
        ["感受 到", "看 起来", "买 不 起"],
      ],
      ["Particles are cut, but for settled words", "助词要切开，固定词除外", ["吃 了", "我 的", "真的", "为了"]],
      ["A doubled word is one word", "重叠词不切", ["看看", "开开心心"]],
      [
        "A settled verb with its object is one word; a free pair is cut",
        "固定的动宾词不切，临时组合要切开",
        ["吃饭", "点赞", "买 菜"],
      ],
      [
        "Each mark, link, @handle and emoji is one token",
        "标点、链接、@用户名和表情各算一个词",
        ["！ ！", "……", "[哈哈]"],
      ],
    ],
  },
];
