import { currentKey } from "./key.js";

export async function send(method, path, query = {}, body = undefined) {
  const headers = { Authorization: `Bearer ${currentKey() ?? ""}` };
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, body: content }).catch(() => {
    throw new Error("The service did not answer. Is it still running?");
  });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: `The service answered ${reply.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: reply.status });
}

// A whole number too long for JavaScript stays as it was written.
const exact = (_, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? context.source : value;

export const call = async (...request) => JSON.parse(await (await send(...request)).text(), exact);
export const get = (path, query) => call("GET", path, query);
