// The API's answers as json.js parses them: every number is a bigint. Only type checkers load this file.

/** @import {RawJSON} from "./json.js" */

/**
 * @typedef {object} Feed
 * @property {string} id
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
 * @property {bigint} [trimmed_through]
 * @property {{feed?: string, commit: bigint}} [forked_from]
 * @property {boolean} [retention_compacts]
 * @property {{key?: string, columns?: string[]}} [import]
 * @property {{version: bigint, columns: bigint}} [schema]
 * @property {string} [as_of]
 * @property {boolean} [review]
 * @property {bigint} [expect_every_s]
 * @property {bigint} [iceberg_s]
 * @property {string} [last_arrival]
 * @property {Refusal} [last_refusal]
 * @property {boolean} [erasing]
 * @property {{records: bigint, last_at?: string, uncounted?: boolean}} [erased]
 */

/**
 * @typedef {object} Refusal
 * @property {string} time
 * @property {string} cause
 * @property {bigint} [line]
 * @property {{check: string, column?: string, cells: bigint}[]} [counts]
 * @property {{check: string, column?: string, line: bigint}[]} [cells]
 */

/**
 * @typedef {object} Schema
 * @property {bigint} version
 * @property {string[]} key
 * @property {{name: string, type: string, declared: boolean}[]} columns
 * @property {Check[]} [checks]
 * @property {bigint} [commit]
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
 * @property {string} id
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
 * @property {bigint} lag_s
 * @property {string | null} advanced_at
 * @property {DeadLetters} [dead_letters]
 * @property {{state: string, attempts: bigint, last_error: string, next_attempt: string | null, redriving: boolean, waiting?: bigint}} [push]
 */

/**
 * @typedef {object} Stream
 * @property {bigint} stream
 * @property {string} state
 * @property {boolean} auto
 * @property {bigint} records
 * @property {bigint} bytes
 * @property {bigint | null} commit
 * @property {string} [opened]
 * @property {string} [expires]
 * @property {Hold} [held]
 */

/**
 * @typedef {object} Commit
 * @property {bigint} commit
 * @property {bigint} stream
 * @property {bigint} first_offset
 * @property {bigint} records
 * @property {bigint} bytes
 * @property {string} time
 * @property {string} [message]
 * @property {string} [as_of]
 * @property {string} [author]
 * @property {string} [approved_by]
 */

/** @typedef {{id: string, segments: string, expires: string, seen_at: string}} Member */
/** @typedef {{kind: string, columns?: string[], value?: string, values?: string[]}} Check */
/** @typedef {{since: string, head: bigint, author?: string, message?: string, as_of?: string, schema?: Schema}} Hold */
/** @typedef {{feed: string, kind: string, since: string, detail: string, stream?: bigint, subscription?: string}} Attention */
/** @typedef {{commit: bigint, floor: bigint, next_offset: bigint}} Head */
/** @typedef {{records: FeedRecord[], end: string, commit: bigint, head: bigint, more: boolean}} Page */
/** @typedef {{commit: bigint, records: FeedRecord[], next?: string}} Table */
/** @typedef {Pick<FeedRecord, "value" | "value_base64" | "tombstone">} Payload */
/** @typedef {Payload & {version: bigint, offset: bigint}} KeyValue */
/** @typedef {{key: string, before?: KeyValue, after?: KeyValue, omitted?: boolean}} Change */
/** @typedef {{from: bigint, to: bigint, added: Change[], updated: Change[], deleted: Change[], next?: string, trimmed?: boolean}} Diff */
/** @typedef {{feed?: string, records: bigint, last_at: string, first_offset?: bigint}} DeadLetters */
/** @typedef {"read" | "append" | "consume" | "admin"} Scope */
/** @typedef {{version: string, backend: string, access?: {feeds: string[], scopes: Scope[]}}} Info */
/** @typedef {{code: string, detail: string, floor?: bigint, first_stream?: bigint}} ProblemBody */

export {};
