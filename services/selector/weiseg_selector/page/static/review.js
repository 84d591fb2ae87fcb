// Looks through a pool's labels.

import { call } from "./api.js";
import { flush } from "./outbox.js";
import { visit } from "./store.js";

/** `query` has `text` and perhaps `annotator`. A reply to an earlier search is dropped with its object. */
export async function findLabels(query) {
  visit.search = { query, labels: [], totalCount: null, nextPageToken: "" };
  await findMore();
}

export async function findMore() {
  const { pool, search } = visit;
  const pageToken = search.nextPageToken;
  search.nextPageToken = "";
  await flush();
  const { annotations, ...paging } = await call("FindAnnotations", { pool, ...search.query, pageToken });
  Object.assign(search, paging, { labels: [...search.labels, ...annotations] });
}

export async function findContradictions() {
  const at = visit;
  await flush();
  at.contradictions = await call("ListContradictions", { pool: at.pool });
}
