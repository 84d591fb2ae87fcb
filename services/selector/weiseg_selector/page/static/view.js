// Draws the page. A post only ever becomes a text node.

import { Draft } from "./draft.js";
import { say } from "./wording.js";

const CONTEXT_CHARACTERS = 60;

export const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

export function showDesk(desk, quick) {
  const { draft, status } = desk;
  byId("prompt").textContent = draft || status ? prompt(draft, quick) : "";
  byId("sample").replaceChildren(...(draft ? words(draft) : []));
  byId("context").replaceChildren(...(draft ? context(draft) : []));
  byId("answers").hidden = !quick;
  if (quick) {
    byId("if-cut").textContent = draft.preview(true).join(" / ");
    byId("if-joined").textContent = draft.preview(false).join(" / ");
  }
  const button = (name) => document.querySelector(`[data-do=${name}]`);
  button("accept").disabled = button("skip").disabled = !draft;
  button("reject").disabled = !draft || draft.isEarlier;
  button("undo").disabled = !desk.canUndo;
  button("refill").hidden = Boolean(draft);
  byId("done").textContent = desk.labelledCount;
  if (status) {
    byId("labels").textContent = Number(status.labelCount).toLocaleString();
    byId("tests").textContent = `${status.testLabelCount} / ${status.settings.testSize}`;
    byId("waiting").textContent = Number(status.waitingCount).toLocaleString();
  }
}

function prompt(draft, quick) {
  if (!draft) return say("empty");
  if (draft.isEarlier) return say("earlier");
  if (!quick) return say(draft.source.test ? "test" : "correct");
  const total = draft.questions.length;
  return say("question", Math.min(total - draft.unanswered.length + 1, total), total);
}

/** Each piece, and after it the button of its gap. */
function words(draft) {
  return draft.pieces.flatMap(([start, end], index) => {
    const piece = element("span", "piece", draft.slice(start, end));
    const gap = draft.gaps[index];
    piece.classList.toggle("first", draft.gaps[index - 1]?.cut ?? true);
    piece.classList.toggle("last", gap?.cut ?? true);
    if (!gap) return [piece];
    const node = Object.assign(element("button", "gap"), { tabIndex: -1 });
    Object.assign(node, { ariaLabel: say("cut"), ariaPressed: String(gap.cut) });
    node.dataset.gap = index;
    const holdsSpace = draft.pieces[index + 1][0] > end;
    node.classList.toggle("spaced", holdsSpace);
    node.classList.toggle("tight", !gap.free && !gap.cut && !holdsSpace);
    node.classList.toggle("uncertain", gap.uncertain && !gap.judged);
    node.classList.toggle("judged", gap.judged && !draft.isEarlier);
    node.classList.toggle("cursor", index === draft.cursor);
    return [element("span", "pair", piece, node)];
  });
}

/** The sample within its post, if there is more to the post. */
function context({ source, characters }) {
  const post = [...(source.post?.text ?? "")];
  const end = source.offset + characters.length;
  if (post.length <= characters.length) return [];
  const before = post.slice(Math.max(source.offset - CONTEXT_CHARACTERS, 0), source.offset);
  return [before.join(""), element("mark", "", source.text), post.slice(end, end + CONTEXT_CHARACTERS).join("")];
}

export function showFound(annotations, reopen) {
  const items = annotations.map((annotation) => {
    const draft = new Draft(annotation);
    const text = annotation.starts.map((start, word) => draft.slice(start, annotation.ends[word])).join(" ");
    return element("li", "", Object.assign(element("button", "", text), { onclick: () => reopen(annotation) }));
  });
  byId("found").replaceChildren(...(items.length ? items : [say("nothingFound")]));
}

export function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
}
