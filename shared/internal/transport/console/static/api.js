// Calls the API.

/** @import {Params} from "./route.js" */
/** @import {Feed, ProblemBody} from "./types.js" */
import { noteServerTime } from "./clock.js";
import { parse } from "./json.js";
import { queryString } from "./route.js";
import { currentToken } from "./token.js";

// A large diff may rightly take many seconds. So a request that is overdue times out only if a health check does too, or at last.
const OVERDUE_MS = 2000;
const HEALTH_TIMEOUT_MS = 5000;
const TIMEOUT_MS = 60_000;

/** How many pages of a list are read before it is called incomplete. */
const MOST_LIST_PAGES = 10;

/** How many of one view's requests run at once. A browser allows six, and a health check needs one. */
const LANES = 4;

/** A request that was refused, or that got no answer. */
export class Problem extends Error {
  /** @param {ProblemBody} body @param {Response} [response] */
  constructor(body, response) {
    super(body.detail);
    this.code = body.code;
    this.floor = body.floor;
    this.firstStream = body.first_stream;
    this.requestID = response?.headers.get("Request-Id");
    this.retryAfterMS = 1000 * Number(response?.headers.get("Retry-After")) || 0;
    /** Whether the same request may succeed later. */
    this.passing = ["unreachable", "timeout", "unavailable", "throttled"].includes(body.code);
  }
}

/** @param {unknown} error @param {string} code */
export function hasCode(error, code) {
  return error instanceof Problem && error.code === code;
}

/**
 * @template T
 * @param {Promise<T>} request
 * @param {...string} codes
 * @returns {Promise<T | undefined>} the answer, or undefined if the request is refused with one of the codes
 */
export async function unless(request, ...codes) {
  try {
    return await request;
  } catch (error) {
    if (codes.some((code) => hasCode(error, code))) return undefined;
    throw error;
  }
}

/**
 * @template T
 * @param {string} path under /v1
 * @param {Params} params
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export function get(path, params, signal) {
  return call("GET", `v1/${path}`, params, signal);
}

/**
 * Reads one of the console's own files, which is JSON.
 * @template T
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export function getFile(name, signal) {
  return call("GET", `console/${name}`, {}, signal);
}

/**
 * Approves or rejects a held load. These are the console's only writes.
 * @param {Feed} feed
 * @param {bigint} stream
 * @param {"approve" | "reject"} verdict
 * @param {AbortSignal} signal
 */
export function review(feed, stream, verdict, signal) {
  return call("POST", `v1/feeds/${feed.name}/streams/${stream}/${verdict}`, { id: feed.id }, signal);
}

/**
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {Params} params
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
async function call(method, path, params, signal) {
  // The URL is relative, so that a proxy may put the server under a prefix.
  const { response, text } = await request(method, `${path}${queryString(params)}`, Number(params.wait ?? 0), signal);
  if (response.status === 204) return /** @type {T} */ (undefined);
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok && type.startsWith("application/json")) return /** @type {T} */ (parse(text));
  if (type.startsWith("application/problem+json")) throw new Problem(/** @type {ProblemBody} */ (parse(text)), response);
  const code = response.status === 429 ? "throttled" : "unavailable";
  throw new Problem({ code, detail: `a gateway or proxy in front of the server answered with HTTP ${response.status}` }, response);
}

/**
 * @param {string} method
 * @param {string} url
 * @param {number} waitMS how long the server has been asked to wait
 * @param {AbortSignal} signal
 */
async function request(method, url, waitMS, signal) {
  const token = currentToken();
  const timeout = new AbortController();
  const finished = new AbortController();
  watchHealth(waitMS, finished.signal).catch(() => finished.signal.aborted || timeout.abort());
  try {
    const response = await fetch(url, {
      method,
      signal: AbortSignal.any([signal, timeout.signal]),
      cache: "no-store", // Otherwise a browser queues the request behind a hung one for the same URL.
      headers: token ? { Authorization: `Bearer ${token}` } : {},
    });
    noteServerTime(response);
    return { response, text: await response.text() };
  } catch {
    signal.throwIfAborted();
    if (timeout.signal.aborted) throw new Problem({ code: "timeout", detail: `${location.host} did not answer in time` });
    throw new Problem({
      code: "unreachable",
      detail: `${location.host} did not answer: check that the server is running, and your connection`,
    });
  } finally {
    finished.abort();
  }
}

/** Rejects when a request should be given up. @param {number} waitMS @param {AbortSignal} finished */
async function watchHealth(waitMS, finished) {
  await sleep(waitMS, finished);
  for (const deadline = performance.now() + TIMEOUT_MS; performance.now() < deadline; ) {
    await sleep(OVERDUE_MS, finished);
    await fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) });
  }
  throw new Error("out of time");
}

/** Waits, and then throws if the signal has fired. @param {number} ms @param {AbortSignal} signal */
export async function sleep(ms, signal) {
  await new Promise((resolve) => setTimeout(resolve, ms));
  signal.throwIfAborted();
}

/**
 * Reads a list to its end, unless it is very long.
 * @template T
 * @param {string} path whose last part is also the field that holds the items
 * @param {Params} params
 * @param {AbortSignal} signal
 * @returns {Promise<{items: T[], complete: boolean}>}
 */
export async function getAll(path, params, signal) {
  const field = path.slice(path.lastIndexOf("/") + 1);
  /** @type {T[]} */
  const items = [];
  /** @type {string | undefined} */
  let after;
  for (let pages = 0; pages === 0 || (after && pages < MOST_LIST_PAGES); pages++) {
    /** @type {Record<string, T[]> & {next?: string}} */
    const page = await get(path, { ...params, after, limit: 1000 }, signal);
    items.push(...page[field]);
    after = page.next;
  }
  return { items, complete: !after };
}

/**
 * Maps items through requests, a few at a time.
 * @template T, R
 * @param {T[]} items
 * @param {(item: T) => Promise<R>} read
 */
export async function mapInLanes(items, read) {
  /** @type {R[]} */
  const results = [];
  const queue = items.entries();
  const lane = async () => {
    for (const [i, item] of queue) results[i] = await read(item);
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  return results;
}
