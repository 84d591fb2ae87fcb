// Speaks English or Chinese.

import { PHRASES } from "./phrases.js";

export let language = (localStorage.getItem("language") ?? navigator.language).startsWith("zh") ? "zh" : "en";

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.setItem("language", language);
}

export const inLanguage = ([english, chinese]) => (language === "zh" ? chinese : english);

/** Protobuf's JSON gives large integers as strings. */
export const number = (value) => Number(value).toLocaleString(language);

export const signed = (points) =>
  points.toLocaleString(language, { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });

export function say(name, ...values) {
  const shown = values.map((value) => (typeof value === "number" ? number(value) : value));
  return inLanguage(PHRASES[name] ?? PHRASES.unknown).replace(/\{(\d)\}/g, (_, index) => shown[index]);
}

/** What a failed call means to the person at the page. */
export const explain = ({ code }) => say(code in PHRASES ? code : "internal");
