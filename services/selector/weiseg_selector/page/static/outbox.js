// Writes wait here, saved, until the server has answered them. So the page never waits for the network.
//
// Each service gets its writes in order, one at a time. A write names its own pool, and is safe to repeat.

import { call, CallError, failureOf, serially } from "./api.js";
import { changed, isWriter, newId, saved, session } from "./store.js";

const SERVICES = ["selector", "trainer"];
const WITHOUT_REQUEST_ID = ["ReleaseSamples", "AnswerBlindQuestions"];

let listener = null;

/** `answered(write, reply)` and `refused(write, error)` are told how each write ended. */
export function listen(given) {
  listener = given;
}

/** `write` has a `method`, a `request`, and whatever the listener needs. Gives its id. */
export function enqueue(write) {
  const id = newId();
  const request = WITHOUT_REQUEST_ID.includes(write.method) ? write.request : { ...write.request, requestId: id };
  saved.outbox.push({ service: "selector", ...write, id, request, attemptCount: 0 });
  changed();
  sendWaiting();
  return id;
}

export function sendWaiting() {
  for (const service of SERVICES) send(service);
}

/** Waits until a service has every write, so that a read sees them. */
export async function flush(service = "selector") {
  await send(service);
  if (session.stalled[service]) throw session.stalled[service];
}

export const writesTo = (pool) => saved.outbox.filter((write) => write.request.pool === pool);

const send = serially(async (service) => {
  const next = () => saved.outbox.find((write) => write.service === service);
  while (next() && isWriter() && session.rights) {
    const write = next();
    let reply;
    write.attemptCount += 1;
    changed();
    const error = await failureOf(async () => (reply = await call(write.method, write.request)));
    session.stalled[service] = error?.isTemporary ? error : null;
    if (error?.isTemporary) return;
    if (next() !== write) continue; // another tab took over meanwhile, and sends it again
    saved.outbox.splice(saved.outbox.indexOf(write), 1);
    const refusal = error ?? refusalIn(reply, write);
    if (refusal) listener.refused(write, refusal);
    else listener.answered(write, reply);
  }
  if (!next()) session.stalled[service] = null;
});

/** Some calls succeed without storing anything. A repeated release finds its own work done. */
function refusalIn(reply, write) {
  if (reply.forgottenCount) return new CallError("not_found");
  return reply.releasedCount === 0 && write.attemptCount === 1 ? new CallError("aborted") : null;
}
