// One person's work on one pool: the sample in hand, and the way back through earlier ones.

import { call } from "./api.js";
import { Draft } from "./draft.js";

const LEASE_SECONDS = 15 * 60;
const LABELS_PER_TEST_LABEL = 4;

export class Desk {
  draft = null;
  status = null;
  #history = [];

  constructor(pool) {
    this.pool = pool;
  }

  get canUndo() {
    return Boolean(this.draft?.edits.length || this.#history.length);
  }

  get labelledCount() {
    return this.#history.filter((step) => step.labelled).length;
  }

  async refresh() {
    this.status = (await call("GetPool", { name: this.pool })).pool;
  }

  /** Leases the best sample or, now and then, a random one for the test set. */
  async next() {
    this.draft = null;
    await this.refresh();
    const testIsDue = (Number(this.status.testLabelCount) + 1) * LABELS_PER_TEST_LABEL <= this.status.labelCount;
    for (const test of [testIsDue, !testIsDue]) {
      const { samples } = await this.#call("Select", { budget: { sampleCount: 1 }, test, leaseSeconds: LEASE_SECONDS });
      if (samples.length) {
        this.draft = new Draft(samples[0]);
        return;
      }
    }
  }

  async accept(partial, annotator) {
    const annotation = { ...this.draft.toAnnotation(partial || this.draft.isEarlier), annotator };
    const { correctedCount } = await this.#call("SubmitAnnotations", { annotations: [annotation] });
    if (correctedCount || !this.draft.isEarlier) this.#history.push({ draft: this.draft, labelled: true });
    await this.next();
  }

  /** `release` is RELEASE_SKIP or RELEASE_REJECT. An earlier label is only put away. */
  async dismiss(release) {
    if (await this.release(release)) this.#history.push({ draft: this.draft, labelled: false });
    await this.next();
  }

  async release(release = "RELEASE_RETURN") {
    if (!this.draft?.leaseId) return false;
    const { id, leaseId } = this.draft;
    return (await this.#call("ReleaseSamples", { sampleIds: [id], leaseId, release })).releasedCount > 0;
  }

  /** Takes back the last edit or, with none left, the last sample's label, skip or rejection. */
  async undo() {
    if (this.draft?.edits.length) return this.draft.undoEdit();
    const { draft } = this.#history.at(-1);
    const reply = await this.#call("UndoAnnotation", { sampleId: draft.id }).catch((error) => {
      if (["FAILED_PRECONDITION", "NOT_FOUND"].includes(error.code)) this.#history.pop();
      throw error;
    });
    this.#history.pop();
    if (this.draft?.id !== draft.id) await this.release();
    this.draft = reply.annotation ? new Draft(reply.annotation) : Object.assign(draft, { leaseId: reply.sample.leaseId });
    await this.refresh();
  }

  async find(text) {
    return (await this.#call(`ExportAnnotations?${new URLSearchParams({ q: text })}`)).annotations;
  }

  async reopen(annotation) {
    await this.release();
    this.draft = new Draft(annotation);
  }

  #call(method, request) {
    return call(method, { pool: this.pool, ...request });
  }
}
