// Everything that the page says, as [English, Chinese]. {0} and {1} stand for values.

const WORDING = {
  otherLanguage: ["中文", "English"],
  pool: ["Pool", "样本池"],
  annotator: ["Name", "标注人"],
  quick: ["Quick mode", "快速模式"],
  token: ["This page needs an access token", "请输入访问令牌"],
  signIn: ["Sign in", "登录"],
  correct: ["Fix the gaps that are wrong, then accept.", "改正切错的地方，然后确认。"],
  test: [
    "Drawn at random for the test set: please check every gap.",
    "这条是随机抽出的测试样本，请检查每一处切分。",
  ],
  earlier: ["You are correcting an earlier label.", "正在修改之前的标注。"],
  question: ["Does a word end at the marked gap? ({0} of {1})", "标出的位置要切开吗？（第 {0} 处，共 {1} 处）"],
  empty: [
    "No sample is waiting. Send posts to this pool, then look again.",
    "暂时没有待标注的样本。向样本池发送微博后再试。",
  ],
  cut: ["Cut", "切开"],
  join: ["Join", "相连"],
  accept: ["Accept", "确认"],
  skip: ["Skip for now", "暂时跳过"],
  reject: ["Reject for good", "不再显示"],
  undo: ["Undo", "撤销"],
  refill: ["Look again", "重新获取"],
  move: ["move", "移动"],
  jump: ["next uncertain gap", "跳到存疑处"],
  space: ["Space", "空格"],
  toggle: ["or a click: cut or join", "或点击：切开或相连"],
  legend: ["the model is unsure", "模型没有把握"],
  progress: ["Progress", "进度"],
  labels: ["Labels", "已标注"],
  tests: ["Test set", "测试集"],
  waiting: ["Waiting", "待标注"],
  done: ["This sitting", "本次完成"],
  find: ["Find earlier labels", "查找已有标注"],
  nothingFound: ["No label matches.", "没有找到。"],
  curve: ["Learning curve", "学习曲线"],
  axis: ["F1 on the test set, by number of labels", "测试集 F1 随标注条数的变化"],
  noCurve: ["The curve starts with the first retraining.", "第一次重新训练后，这里会显示曲线。"],
  retrain: ["Retrain", "重新训练"],
  needsLabels: ["Label five samples first; every fifth is for the test set.", "请先标注五条样本，每五条中有一条用于测试集。"],
  noTrainer: ["No trainer can be reached.", "无法连接训练服务。"],
  STATE_QUEUED: ["Queued", "排队中"],
  STATE_RUNNING: ["Training…", "训练中…"],
  STATE_FAILED: ["Training failed: {0}", "训练失败：{0}"],
  STATE_CANCELLED: ["Training was cancelled.", "训练已取消。"],
  promoted: ["The new model was promoted.", "新模型已通过评测。"],
  notPromoted: ["The new model was not promoted; the old one stays.", "新模型未上线，继续使用现有模型。"],
  unreachable: ["The server cannot be reached. Your edits are kept: try again.", "无法连接服务器。改动仍在，请重试。"],
  failed: ["That did not work: {0}", "操作失败：{0}"],
};

let chinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export function say(key, ...values) {
  return WORDING[key][Number(chinese)].replace(/\{(\d)\}/g, (_, index) => values[index]);
}

export function translatePage() {
  document.documentElement.lang = chinese ? "zh" : "en";
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
}

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem("language", chinese ? "zh" : "en");
  translatePage();
}
