// Keeps a few samples in hand, so that the next one is always there, and keeps their leases alive.

import { call, failureOf, serially } from "./api.js";
import { draftOf, isEdited } from "./draft.js";
import { writesTo } from "./outbox.js";
import { deskOf, isWriter, may, newId, visit } from "./store.js";

export const LEASE_SECONDS = 15 * 60;
export const RENEW_MILLISECONDS = 60_000;

const SAMPLES_IN_HAND = 5;
const LABELS_PER_TEST_LABEL = 4;

const leasedIn = (pool) => deskOf(pool).samples.hand.filter((draft) => draft.isLeased);

export const mayLease = (at) => at === visit && at.status && !at.statusFailure && isWriter() && may("label");

/** Takes a visit, as do the functions below, so that a late reply never reaches another pool. */
export const fillHand = serially(async (at) => {
  at.samples.failure = await failureOf(async () => {
    while (mayLease(at) && leasedIn(at.pool).length < SAMPLES_IN_HAND) if (!(await takeSample(at))) return;
  });
});

/** Leases the best sample or, now and then, a random one for the test set. Says whether it got one. */
async function takeSample(at) {
  const request = { pool: at.pool, leaseId: deskOf(at.pool).leaseId, leaseSeconds: LEASE_SECONDS };
  // While our own writes are on their way, the server would blame their leases on other people.
  const wasSettled = !writesTo(at.pool).length;
  let shortage = null;
  for (const test of queuesToTry(at)) {
    const reply = await call("Select", { ...request, budget: { sampleCount: 1 }, test, requestId: newId() });
    const { hand } = deskOf(at.pool).samples;
    for (const sample of reply.samples) {
      const held = hand.find((draft) => draft.id === sample.id);
      if (held) Object.assign(held, { isLeased: true, isLost: false, test: sample.test });
      else hand.push({ ...draftOf(sample), isLeased: true });
      at.samples.shortage = null;
      return true;
    }
    if (!test) shortage = reply.shortage;
  }
  at.samples.shortage = wasSettled && !writesTo(at.pool).length ? shortage : null;
  return false;
}

/** Whether to ask the test queue, for each try. Samples in hand count as if they were labelled. */
function queuesToTry({ pool, status }) {
  if (!Number(status.testWaitingCount)) return [false];
  const sent = writesTo(pool).filter((write) => write.method === "SubmitAnnotations");
  const coming = [...leasedIn(pool), ...sent.map((write) => write.draft)];
  const tests = Number(status.testLabelCount) + coming.filter((draft) => draft.test).length;
  const labels = Number(status.labelCount) + coming.filter((draft) => !draft.test).length;
  return (tests + 1) * LABELS_PER_TEST_LABEL <= labels ? [true, false] : [false, true];
}

/** A sample that somebody else has taken is dropped, or marked if it is on screen or edited. */
export const renewLeases = serially(async (at) => {
  const asked = leasedIn(at.pool);
  const isDue = Date.now() - at.renewedAt >= RENEW_MILLISECONDS;
  if (!isDue || !mayLease(at) || writesTo(at.pool).length) return;
  await failureOf(async () => {
    const { leaseId, samples: tray } = deskOf(at.pool);
    const sampleIds = asked.map((draft) => draft.id);
    const request = { pool: at.pool, leaseId, leaseSeconds: LEASE_SECONDS, sampleIds };
    const lost = asked.length ? (await call("RenewLeases", request)).lostSampleIds : [];
    for (const draft of asked) draft.isLost = lost.includes(draft.id);
    tray.hand = tray.hand.filter((draft, place) => !draft.isLost || place === 0 || isEdited(draft));
    at.renewedAt = Date.now();
  });
});

/** On leaving a pool, gives back the samples that nobody has worked on. If that fails, they lapse. */
export function returnUntouched({ pool }) {
  const { leaseId, samples: tray, words } = deskOf(pool);
  const untouched = leasedIn(pool).filter((draft) => !isEdited(draft));
  if (!isWriter() || writesTo(pool).length) return;
  words.hand = words.hand.filter(isEdited);
  tray.hand = tray.hand.filter((draft) => !untouched.includes(draft));
  const sampleIds = untouched.map((draft) => draft.id);
  if (sampleIds.length) failureOf(() => call("ReleaseSamples", { pool, leaseId, sampleIds }));
}
