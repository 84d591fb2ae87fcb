// Calls the server. Requests and replies are the JSON form of the messages in protos/.

import { say } from "./wording.js";

export async function call(method, request) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(request),
    keepalive: method === "ReleaseSamples", // it is also sent as the page closes
  }).catch(() => {
    throw new Error(say("unreachable"));
  });
  if (response.ok) return response.json();
  const { code, message } = await response.json().catch(() => ({ message: response.statusText }));
  throw Object.assign(new Error(say("failed", message)), { code });
}
