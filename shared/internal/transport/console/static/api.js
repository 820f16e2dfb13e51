// Calls the API. The console only reads.

/** @import {Params} from "./route.js" */
/** @import {ProblemBody} from "./types.js" */
import { parse } from "./json.js";
import { queryString } from "./route.js";
import { currentToken } from "./token.js";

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
    this.passing = ["unreachable", "unavailable", "throttled"].includes(body.code);
  }
}

/** @param {unknown} error @param {string} code */
export function hasCode(error, code) {
  return error instanceof Problem && error.code === code;
}

/**
 * @template T
 * @param {string} path under /v1
 * @param {Params} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, params, signal) {
  const token = currentToken();
  let response, text;
  try {
    // The URL is relative, so that a proxy may put the server under a prefix.
    response = await fetch(`v1/${path}${queryString(params)}`, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ code: "unreachable", detail: `${location.host} did not answer: check that the server is running, and your connection` });
  }
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok && type.startsWith("application/json")) return /** @type {T} */ (parse(text));
  if (type.startsWith("application/problem+json")) throw new Problem(/** @type {ProblemBody} */ (parse(text)), response);
  const code = response.status === 429 ? "throttled" : "unavailable";
  throw new Problem({ code, detail: `a gateway or proxy in front of the server answered with HTTP ${response.status}` }, response);
}
