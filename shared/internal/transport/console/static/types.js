// The API's answers as json.js parses them: every number is a bigint. Only type checkers load this file.

/** @import {RawJSON} from "./json.js" */

/**
 * @typedef {object} Feed
 * @property {string} name
 * @property {boolean} keyed
 * @property {boolean} require_version
 * @property {boolean} hold_for_subscriptions
 * @property {Record<string, bigint>} [retention]
 * @property {Record<string, bigint>} [compaction]
 * @property {bigint} head
 * @property {bigint} floor
 * @property {bigint} records
 * @property {bigint} bytes
 * @property {string} [oldest_unsealed]
 * @property {string} [last_error]
 */

/**
 * @typedef {object} FeedRecord
 * @property {bigint} [offset] absent, like the commit, until its stream is sealed
 * @property {bigint} [commit]
 * @property {bigint} stream
 * @property {bigint} seq
 * @property {string} time
 * @property {string} [key]
 * @property {bigint} [version]
 * @property {string | RawJSON} [value]
 * @property {string} [value_base64]
 * @property {boolean} [tombstone]
 * @property {Record<string, string>} [headers]
 * @property {string} [fingerprint]
 * @property {string} [sha256]
 */

/**
 * @typedef {object} Subscription
 * @property {string} name
 * @property {string} feed
 * @property {bigint} commit
 * @property {bigint} next_offset
 * @property {bigint} backlog
 * @property {boolean} backlog_is_bound
 * @property {bigint} acked
 * @property {{segments: string, next_offset: bigint}[]} segments
 * @property {Member[]} members
 * @property {Record<string, string>} properties
 * @property {boolean} truncated
 */

/** @typedef {{id: string, segments: string, expires: string}} Member */
/** @typedef {{commit: bigint, cursor: string, next_offset: bigint}} Head */
/** @typedef {{commit: bigint, stream: bigint, first_offset: bigint, records: bigint, bytes: bigint, time: string, message?: string}} Commit */
/** @typedef {{records: FeedRecord[], end: string, head: bigint, more: boolean}} Page */
/** @typedef {{stream: bigint, state: string, auto: boolean, records: bigint, bytes: bigint, commit: bigint | null}} Stream */
/** @typedef {{version: bigint, offset: bigint, fingerprint: string}} KeyState */
/** @typedef {{key: string, before?: KeyState, after?: KeyState}} DiffEntry */
/** @typedef {{from: bigint, to: bigint, added: DiffEntry[], updated: DiffEntry[], deleted: DiffEntry[], next?: string}} Diff */
/** @typedef {{code: string, detail: string, floor?: bigint, first_stream?: bigint}} ProblemBody */

export {};
