openapi: 3.0.3
info:
  title: Sealfeed
  version: "1"
  description: |
    A commit-oriented stream store on object storage. docs/api.md explains the model.

    Unknown query parameters and unknown body fields are errors. Responses may gain fields.
    Every response has a `Request-Id` header, which the logs repeat, and a `Sealfeed-Usage` header,
    which counts the storage calls made for it. Bodies may be `gzip` or `zstd` in both directions.

    `x-scope` is what an operation asks of the token: a scope on every feed that the request touches,
    `root` for the root token, `any` for any valid token, or `none`. `x-also-scope` is a second scope that it needs.

    `x-repeat` says whether a client may send a request again after a lost reply, a 429 or a 5xx:

    - `safe`: yes. Where a request moves something to `head` or to a time, turn that into a cursor first.
      A repeated `advance` with `expect` may conflict with its first try, and a repeated `deleteToken` may find no token.
    - `with-key`: only under the same `Idempotency-Key`.
    - `unsafe`: no. A repeat could undo or delete what came after the first try, or would lose that try's answer.
servers:
  - url: http://127.0.0.1:7480
security:
  - bearer: []
tags:
  - name: feeds
  - name: writing
  - name: reading
  - name: subscriptions
  - name: upkeep
  - name: forks
  - name: backup
  - name: erasure
  - name: iceberg
  - name: access
  - name: server

paths:
  /v1/feeds:
    get:
      operationId: listFeeds
      tags: [feeds]
      summary: List feeds by name
      description: >-
        Shows only the feeds that the token may read.
      x-scope: any
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of feeds.
          content: {application/json: {schema: {$ref: "#/components/schemas/FeedList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    put:
      operationId: createFeed
      tags: [feeds]
      summary: Create a feed
      description: >-
        Gives `feed_exists` if the feed is there and a setting in the request differs.
      x-scope: admin
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SettingsPatch"}}}
      responses:
        "200":
          description: It was there already, with these settings.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        "201":
          description: Created.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getFeed
      tags: [feeds]
      summary: Describe a feed
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: The feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateFeed
      tags: [feeds]
      summary: Change settings
      description: >-
        Every setting but `keyed` can change. An empty `retention`, `compaction` or `import` removes it.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SettingsPatch"}}}
      responses:
        "200":
          description: The changed feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteFeed
      tags: [feeds]
      summary: Delete a feed and its subscriptions
      x-scope: admin
      x-repeat: unsafe
      responses:
        "204":
          description: Deleted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/head:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getHead
      tags: [reading]
      summary: Find the end of a feed
      x-scope: read
      x-repeat: safe
      parameters:
        - name: at
          in: query
          description: Give the end as it was at this position, which means what it does for a table. The default is `head`.
          schema: {$ref: "#/components/schemas/PositionText"}
      responses:
        "200":
          description: The head.
          content: {application/json: {schema: {$ref: "#/components/schemas/FeedHead"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/log:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getLog
      tags: [reading]
      summary: List commits, oldest first
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of commits.
          content: {application/json: {schema: {$ref: "#/components/schemas/Log"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/records:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: append
      tags: [writing]
      summary: Append to the auto stream
      description: >-
        The batch is stored whole or not at all, and is durable once acknowledged.
      x-scope: append
      x-repeat: with-key
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - name: seal
          in: query
          description: Seal now, and answer when the batch can be read.
          schema: {type: boolean, default: false}
      requestBody: {$ref: "#/components/requestBodies/Append"}
      responses:
        "200":
          description: Stored. With `seal=true` the receipt has the commit.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "202":
          description: Stored, but the seal that was asked for is still under way.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: readPage
      tags: [reading]
      summary: Read a page of records
      description: >-
        Pass `end` as the next `from`, and leave the other parameters as they were.
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/max_bytes"
        - $ref: "#/components/parameters/payload"
      responses:
        "200":
          description: A page.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Page"}}
            application/vnd.sealfeed.page.v1: {schema: {$ref: "#/components/schemas/BinaryPage"}}
            application/vnd.sealfeed.blocks.v1: {schema: {$ref: "#/components/schemas/BlocksPage"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/records/{offset}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/offset"
    get:
      operationId: getRecord
      tags: [reading]
      summary: Fetch one record by offset
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/payload"
      responses:
        "200":
          description: The record, with the size and SHA-256 of its payload.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/poll:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: pollFeed
      tags: [reading]
      summary: Read a page, waiting for a commit if there is none
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/max_bytes"
        - $ref: "#/components/parameters/payload"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: A page, which is empty if the wait ran out.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Page"}}
            application/vnd.sealfeed.page.v1: {schema: {$ref: "#/components/schemas/BinaryPage"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/latest:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getLatest
      tags: [reading]
      summary: Look up a key
      description: >-
        Gives `key_not_found` if the key has no record, or its winner is a tombstone.
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/key"
        - name: at
          in: query
          description: >-
            Look at the feed as it was here. The default is `head`. A time includes a commit made at that instant, or in that
            second if it has no fraction, and is refused before the first commit.
          schema: {$ref: "#/components/schemas/PositionText"}
      responses:
        "200":
          description: The winning record, with the size and SHA-256 of its payload.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/history:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getHistory
      tags: [reading]
      summary: List a key's records, newest offset first
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of records.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/diff:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getDiff
      tags: [reading]
      summary: Compare the keys at two commits
      description: >-
        Either commit may be the earlier one. Keys are compared by fingerprint, and no payload is read unless `values` is true.
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/prefix"
        - name: stream
          in: query
          description: In place of `from` and `to`, a held load. The pages show what approving it would change, in the order of its records.
          schema: {$ref: "#/components/schemas/StreamNumber"}
        - name: values
          in: query
          description: If true, each side has its payload, and an update between two JSON objects has `fields`.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: A page of changed keys.
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/table:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getTable
      tags: [reading]
      summary: List the present keys, each with its winning record
      description: >-
        In key order, with no tombstones. The first page fixes the commit. A page may be empty and still have a `next`.
      x-scope: read
      x-repeat: safe
      parameters:
        - name: at
          in: query
          description: >-
            Look at the feed as it was here. The default is `head`. A time includes a commit made at that instant, or in that
            second if it has no fraction, and is refused before the first commit.
          schema: {$ref: "#/components/schemas/PositionText"}
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/payload"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of the table.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/scan:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: scan
      tags: [reading]
      summary: Read the present rows as typed columns
      description: >-
        In the order in which they are stored. The first request fixes the commit. A later one repeats its parameters, and adds
        `after`. A cell that does not fit the type that `types` gives it gets `invalid_record`.
      x-scope: read
      x-repeat: safe
      parameters:
        - name: at
          in: query
          description: As for the table. With a `mode` it is that read's `to`.
          schema: {$ref: "#/components/schemas/PositionText"}
        - $ref: "#/components/parameters/prefix"
        - name: history
          in: query
          description: >-
            Give a row for each version of each key up to `at`, with the columns of all versions of the schema, and then
            `valid_from`, `valid_to` and `commit`.
          schema: {type: boolean, default: false}
        - name: columns
          in: query
          description: Just these columns, in this order. Give their names with commas between them, or as a JSON array.
          schema: {type: string}
        - name: types
          in: query
          description: A JSON object that gives some columns other types, such as `{"zip":"text"}`.
          schema: {type: string}
        - name: fields
          in: query
          description: >-
            Fields of each row's record, as more columns at the end: a list, like `columns`, of `key`, `offset`, `commit`, `version`
            and `tombstone`. Each column has underscores before its name, until no other has that name.
          schema: {type: string}
        - name: stored
          in: query
          description: Give each cell as its stored JSON. Only an absent member is then null.
          schema: {type: boolean, default: false}
        - name: lasting
          in: query
          description: >-
            Lay the rows out so that later ones can fit too. No type is inferred for strings, no key column is added, and payloads
            that are not objects share the column `value` with any member of that name.
          schema: {type: boolean, default: false}
        - name: mode
          in: query
          description: Scan the records that a read in this mode gives, with any tombstones, and not the table.
          schema: {type: string, enum: [RAW, DEDUP, LATEST, CHANGES]}
        - name: from
          in: query
          description: With a `mode`, as for that read.
          schema: {$ref: "#/components/schemas/PositionText"}
        - name: since
          in: query
          description: With a `mode`, as for that read.
          schema: {$ref: "#/components/schemas/PositionText"}
        - name: parts
          in: query
          description: Answer with a plan of at most so many parts, and no rows.
          schema: {type: integer, minimum: 1, maximum: 10000}
        - name: after
          in: query
          description: The `Sealfeed-Next` of the page before, one of a plan's `parts`, or the `next` of a 202.
          schema: {type: string}
        - name: limit
          in: query
          description: The most rows on a page. By default it has as many as fit.
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: A page, which may have no rows and still not be the last; or with `parts`, a plan.
          headers:
            Sealfeed-Commit: {description: The commit of a page's rows., schema: {type: integer}}
            Sealfeed-Next: {description: Where the scan goes on. The last page has none., schema: {type: string}}
          content:
            application/vnd.apache.arrow.stream: {schema: {type: string, format: binary}}
            application/json: {schema: {$ref: "#/components/schemas/ScanPlan"}}
        "202":
          description: The server is still picking the rows, or inferring their types. Repeat the request at once, with `next` as `after`.
          content: {application/json: {schema: {type: object, required: [next], properties: {next: {type: string}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/schema:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getSchema
      tags: [feeds]
      summary: Get the feed's columns, their types and its key
      description: Gives `schema_not_found` if the feed had no schema there.
      x-scope: read
      x-repeat: safe
      parameters:
        - name: at
          in: query
          description: The schema as it was here. The default is `head`. A time means what it does for the table.
          schema: {$ref: "#/components/schemas/PositionText"}
      responses:
        "200":
          description: The schema.
          content: {application/json: {schema: {$ref: "#/components/schemas/Schema"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setSchema
      tags: [feeds]
      summary: Give the feed a schema, in a commit with no records
      description: >-
        No row is rewritten. If a present row does not fit, the answer is `invalid_record`, with the offsets and columns of the first 20.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Schema"}}}
      responses:
        "200":
          description: Done. `commit` is null if nothing changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaChange"}}}
        "202":
          description: The rows are still being checked. Repeat the seal of `stream` to get the outcome.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaChange"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: dropSchema
      tags: [feeds]
      summary: Let the feed take any record
      description: It makes a commit with no records. No load infers a schema afterwards.
      x-scope: admin
      x-repeat: safe
      responses:
        "200":
          description: Done. `commit` is null if nothing changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaChange"}}}
        "202":
          description: The rows are still being checked. Repeat the seal of `stream` to get the outcome.
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaChange"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/revert:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: revert
      tags: [forks]
      summary: Add a commit that undoes earlier ones
      description: >-
        Undoing one commit gets `merge_conflict` if its keys have changed since. If a record that it needs has been trimmed,
        or may have been, it gets `commit_truncated`.
      x-scope: admin
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RevertRequest"}}}
      responses:
        "200":
          description: Done. `commit` is null if there was nothing to change, or in a dry run.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergeResult"}}}
        "202":
          description: A large revert is still being published. Watch its `stream`.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergeResult"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/erase:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: erase
      tags: [erasure]
      summary: Remove every record of some keys from all history
      description: >-
        It reaches every feed that is related to this one by forks, and needs `admin` on them all. While another erasure is running there,
        it gets `unavailable`.
      x-scope: admin
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/EraseRequest"}}}
      responses:
        "200":
          description: Done, or a dry run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
        "202":
          description: It is running, and the server will finish it. Follow it by its `id`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/suppressed:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: findSuppressed
      tags: [erasure]
      summary: Find which of some keys a load must leave out
      description: >-
        Those are the keys that have been erased, and not allowed since. A loader asks if the feed's `erasures` is above 0,
        and seals with `if_erasures`.
      x-scope: read
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
      responses:
        "200":
          description: The suppressed keys, in the request's order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/erasures:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: listErasures
      tags: [erasure]
      summary: List the erasures of a feed and its relatives, oldest first
      x-scope: admin
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of up to 25 erasures.
          content: {application/json: {schema: {$ref: "#/components/schemas/ErasureList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/erasures/{id}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/erasure"
    get:
      operationId: getErasure
      tags: [erasure]
      summary: Describe an erasure
      x-scope: admin
      x-repeat: safe
      responses:
        "200":
          description: The erasure.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/snapshots:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: createSnapshot
      tags: [backup]
      summary: Hold a feed as of its head, so that it can be copied
      description: >-
        It first seals the plain appends that have been acknowledged. A snapshot lasts for a day, unless it is released or an erasure ends it.
        A repeat makes another.
      x-scope: admin
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SnapshotRequest"}}}
      responses:
        "201":
          description: The snapshot.
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/snapshots/{id}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/snapshot"
    delete:
      operationId: releaseSnapshot
      tags: [backup]
      summary: End a snapshot
      x-scope: admin
      x-repeat: safe
      responses:
        "204":
          description: It has ended.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/snapshots/{id}/segments:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/snapshot"
    get:
      operationId: readSegment
      tags: [backup]
      summary: Read a segment of a snapshot
      x-scope: admin
      x-repeat: safe
      parameters:
        - {name: from, in: query, required: true, description: The first offset., schema: {$ref: "#/components/schemas/Count"}}
        - {name: to, in: query, required: true, description: The offset after the last., schema: {$ref: "#/components/schemas/Count"}}
      responses:
        "200":
          description: A segment that starts at `from`. It says where it ends, which is at `to` or earlier.
          content: {application/vnd.sealfeed.segment: {schema: {$ref: "#/components/schemas/BackupSegment"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/ledger:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getLedger
      tags: [backup]
      summary: List what lasts of the erasures and allowances of a feed and its relatives
      x-scope: admin
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of up to 10 entries, by id.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ledger"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/restores/{id}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/restore"
    put:
      operationId: beginRestore
      tags: [backup]
      summary: Open a restore, or find how far it has come
      description: >-
        It gets `feed_exists` if any feed has the name, unless this restore made it. An open restore lasts for a day.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/FeedImage"}}}
      responses:
        "200":
          description: The restore.
          content: {application/json: {schema: {$ref: "#/components/schemas/Restore"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: abortRestore
      tags: [backup]
      summary: Give up an open restore
      x-scope: admin
      x-repeat: safe
      responses:
        "204":
          description: What it has stored will be deleted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/restores/{id}/ledger:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/restore"
    post:
      operationId: restoreLedgerEntry
      tags: [backup]
      summary: Tell a restore of an erasure or an allowance
      description: >-
        Send every entry that is known of the feed's heritage, before any segment. The server adds those that it knows itself.
        An erasure that the image's `ledger` lacks is applied to the records from before it, and their keys get tombstones in one more commit.
        If such an erasure comes after a segment, the restore is aborted, and `finish` gets `restore_not_found`.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LedgerEntry"}}}
      responses:
        "204": {description: It is stored.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/restores/{id}/segments:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/restore"
    post:
      operationId: restoreSegment
      tags: [backup]
      summary: Add a segment to a restore
      description: >-
        Segments may come in any order. Of two that start at the same offset, the first counts.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/vnd.sealfeed.segment: {schema: {$ref: "#/components/schemas/BackupSegment"}}}
      responses:
        "204":
          description: It is checked and stored.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/restores/{id}/subscriptions:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/restore"
    post:
      operationId: restoreSubscription
      tags: [backup]
      summary: Add a subscription to a restore
      description: >-
        It gets `subscription_exists` if the name is taken. A push is restored paused, with no secret.
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SubscriptionImage"}}}
      responses:
        "204":
          description: It will appear with the feed.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/restores/{id}/finish:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/restore"
    post:
      operationId: finishRestore
      tags: [backup]
      summary: Make a restored feed appear
      description: >-
        It gets `invalid_request` unless the segments are the whole history.
      x-scope: admin
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/FinishRestoreRequest"}}}
      responses:
        "200":
          description: The feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/seal:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: sealPending
      tags: [writing]
      summary: Publish all that has been acknowledged
      description: >-
        Seals the auto streams, and waits for the explicit ones that are being sealed. A loader calls it before it reads the table.
      x-scope: append
      x-repeat: safe
      responses:
        "202":
          description: A large stream is still being sealed. Repeat the request.
        "204":
          description: Every write that was acknowledged before the request is in a commit.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: openStream
      tags: [writing]
      summary: Open an explicit stream
      x-scope: append
      x-repeat: with-key
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/OpenRequest"}}}
      responses:
        "201":
          description: The stream.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listStreams
      tags: [reading]
      summary: List streams by number
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - name: state
          in: query
          description: Only the streams in this state. `held` gives the open ones that wait for a review.
          schema: {type: string, enum: [open, held, sealing, sealed, aborted]}
      responses:
        "200":
          description: A page of streams.
          content: {application/json: {schema: {$ref: "#/components/schemas/StreamList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    get:
      operationId: getStream
      tags: [reading]
      summary: Describe a stream
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: The stream.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: abortStream
      tags: [writing]
      summary: Abort an open explicit stream
      description: >-
        Safe to repeat. Gives `stream_closed` once the stream is sealing or sealed.
      x-scope: append
      x-repeat: safe
      parameters:
        - name: force
          in: query
          description: Abort any stream that cannot be sealed. Needs the `admin` scope.
          schema: {type: boolean, default: false}
      responses:
        "204":
          description: Aborted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}/records:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    post:
      operationId: appendToStream
      tags: [writing]
      summary: Append to an explicit stream
      x-scope: append
      x-repeat: with-key
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - name: expect_seq
          in: query
          description: Refuse with `seq_mismatch` unless this is the stream's next seq.
          schema: {type: integer, format: int64, minimum: 0}
        - name: defer_checks
          in: query
          description: Hold the records to the schema only when the stream is sealed, since the seal will bring another.
          schema: {type: boolean}
      requestBody: {$ref: "#/components/requestBodies/Append"}
      responses:
        "200":
          description: Stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: readStream
      tags: [reading]
      summary: Read one stream, sealed or not
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/max_bytes"
        - $ref: "#/components/parameters/payload"
        - name: from
          in: query
          description: The `end` of an earlier page, which stays good when the stream seals.
          schema: {type: string}
      responses:
        "200":
          description: A page, in seq order.
          content: {application/json: {schema: {$ref: "#/components/schemas/StreamPage"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}/seal:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    post:
      operationId: sealStream
      tags: [writing]
      summary: Publish an explicit stream as one commit
      description: >-
        Safe to repeat. If the head is not `if_head`, the stream is aborted and the answer is `head_moved`.
        If the table would fail a check, it is aborted with `invalid_record`.
      x-scope: append
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SealRequest"}}}
      responses:
        "200":
          description: Sealed, or held for review.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "202":
          description: Still sealing. Repeat the request, or watch the stream.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}/load:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    post:
      operationId: loadStream
      tags: [writing]
      summary: Load the rows of a stream that was opened as a snapshot
      description: >-
        The server compares the rows with the table and commits the difference, as `sealfeed load` does for a file. It needs `read` too,
        and `admin` to change the saved rules. Rows that are refused give `invalid_record`. A repeat gets the first request's outcome,
        whatever its own body says. Abort the stream afterwards.
      x-scope: append
      x-also-scope: read
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/LoadRequest"}}}
      responses:
        "200":
          description: What the load did.
          content: {application/json: {schema: {$ref: "#/components/schemas/LoadResult"}}}
        "202":
          description: It is still running. Repeat the request.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/loads:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: reportLoad
      tags: [writing]
      summary: Report a load that sealed no stream
      description: >-
        For a program that compares rows with the table itself. A load that changed nothing counts as an arrival, and a refusal shows in
        the status.
      x-scope: append
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/LoadReport"}}}
      responses:
        "204":
          description: Noted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}/approve:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    post:
      operationId: approveLoad
      tags: [writing]
      summary: Publish a held load
      description: >-
        If the feed has had a commit since the load was compared with it, the load is dropped and the answer is `head_moved`.
      x-scope: admin
      x-repeat: safe
      responses:
        "200":
          description: Published.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "202":
          description: Still sealing. Repeat the request, or watch the stream.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/streams/{stream}/reject:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/stream"
    post:
      operationId: rejectLoad
      tags: [writing]
      summary: Drop a held load
      x-scope: admin
      x-repeat: safe
      responses:
        "204":
          description: Dropped.
        default: {$ref: "#/components/responses/Problem"}
  /v1/transactions:
    post:
      operationId: transact
      tags: [writing]
      summary: Append to up to 8 feeds and advance a subscription, all or nothing
      description: >-
        The token needs `append` on each feed of `appends`, and `consume` on the feed of the subscription. Together the
        appends have the limits of one. Unless the page's segments are still where the page began, nothing is stored
        and the answer is `position_conflict` or `lease_lost`. With appends, `end` must move the position. A subscription
        with records that are acknowledged singly gets `invalid_request`. An idempotency key belongs to the subscription,
        or else to the first feed. Send a compressed body as `application/octet-stream`.
      x-scope: any
      x-repeat: with-key
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - name: seal
          in: query
          description: Seal now, and answer when the records can be read.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Transaction"}}}
      responses:
        "200":
          description: Stored. With `seal=true` each receipt has its commit.
          content: {application/json: {schema: {$ref: "#/components/schemas/TransactionResult"}}}
        "202":
          description: Stored, but a seal that was asked for is still under way.
          content: {application/json: {schema: {$ref: "#/components/schemas/TransactionResult"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/trim:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: trim
      tags: [upkeep]
      summary: Drop the oldest commits
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TrimRequest"}}}
      responses:
        "200":
          description: The feed, with its new floor.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/compact:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: compact
      tags: [upkeep]
      summary: Keep only each key's winner of the oldest commits
      x-scope: admin
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ThroughRequest"}}}
      responses:
        "200":
          description: The feed, with its new floor.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        "202":
          description: Still compacting.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/maintain:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: maintain
      tags: [upkeep]
      summary: Apply the feed's policies and merge its small packs now
      x-scope: admin
      x-repeat: safe
      responses:
        "200":
          description: Nothing is left to do.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        "202":
          description: More is left to do.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/iceberg:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: getIceberg
      tags: [iceberg]
      summary: Describe the feed's Iceberg table
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: Its newest snapshot.
          content: {application/json: {schema: {$ref: "#/components/schemas/IcebergTable"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/iceberg/refresh:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: refreshIceberg
      tags: [iceberg]
      summary: Bring the feed's Iceberg table up to its head, or to its source's newest point
      description: A refresh that fails gives `invalid_request`, with the cause.
      x-scope: admin
      x-repeat: safe
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                commit: {type: integer, format: int64, description: The `wanted` of the answer before. The first request has none.}
      responses:
        "200":
          description: It is up to date.
          content: {application/json: {schema: {$ref: "#/components/schemas/IcebergTable"}}}
        "202":
          description: The refresh is under way. Repeat the request with `commit`.
          content: {application/json: {schema: {$ref: "#/components/schemas/IcebergTable"}}}
        default: {$ref: "#/components/responses/Problem"}
  /iceberg/v1/config:
    get:
      operationId: getCatalogConfig
      tags: [iceberg]
      summary: Begin with Iceberg's REST catalog
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: The routes that it has. They ignore unknown query parameters, and any write gets 406.
          content:
            application/json:
              schema:
                type: object
                properties:
                  defaults: {type: object}
                  overrides: {type: object}
                  endpoints: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/CatalogError"}
  /iceberg/v1/namespaces:
    get:
      operationId: listNamespaces
      tags: [iceberg]
      summary: List the namespaces with a table that the token may read
      x-scope: read
      x-repeat: safe
      parameters:
        - {name: parent, in: query, schema: {type: string}, description: List those within this one.}
      responses:
        "200":
          description: All of them, in one page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  namespaces: {type: array, items: {$ref: "#/components/schemas/Namespace"}}
        default: {$ref: "#/components/responses/CatalogError"}
  /iceberg/v1/namespaces/{namespace}:
    parameters:
      - {name: namespace, in: path, required: true, schema: {type: string}, description: "With `%1F` or a dot between its levels."}
    get:
      operationId: getNamespace
      tags: [iceberg]
      summary: Describe a namespace
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: It has no properties.
          content:
            application/json:
              schema:
                type: object
                properties:
                  namespace: {$ref: "#/components/schemas/Namespace"}
                  properties: {type: object}
        default: {$ref: "#/components/responses/CatalogError"}
    head:
      operationId: hasNamespace
      tags: [iceberg]
      summary: Ask whether a namespace exists
      x-scope: read
      x-repeat: safe
      responses:
        "204": {description: It exists.}
        default: {$ref: "#/components/responses/CatalogError"}
  /iceberg/v1/namespaces/{namespace}/tables:
    parameters:
      - {name: namespace, in: path, required: true, schema: {type: string}, description: "With `%1F` or a dot between its levels."}
    get:
      operationId: listTables
      tags: [iceberg]
      summary: List a namespace's tables that the token may read
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: All that have a snapshot, in one page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  identifiers:
                    type: array
                    items: {type: object, properties: {namespace: {$ref: "#/components/schemas/Namespace"}, name: {type: string}}}
        default: {$ref: "#/components/responses/CatalogError"}
  /iceberg/v1/namespaces/{namespace}/tables/{table}:
    parameters:
      - {name: namespace, in: path, required: true, schema: {type: string}, description: "With `%1F` or a dot between its levels."}
      - {name: table, in: path, required: true, schema: {type: string}}
    get:
      operationId: loadTable
      tags: [iceberg]
      summary: Get a table's metadata, and a credential for its files
      x-scope: read
      x-repeat: safe
      responses:
        "200":
          description: A table that the token may not read is not found.
          content:
            application/json:
              schema:
                type: object
                properties:
                  metadata-location: {type: string}
                  metadata: {type: object, description: As Iceberg's format 2 has it.}
                  config: {$ref: "#/components/schemas/Strings", description: "Settings for S3, with keys that last an hour."}
        default: {$ref: "#/components/responses/CatalogError"}
    head:
      operationId: hasTable
      tags: [iceberg]
      summary: Ask whether a table exists
      x-scope: read
      x-repeat: safe
      responses:
        "204": {description: It exists.}
        default: {$ref: "#/components/responses/CatalogError"}
  /v1/feeds/{feed}/verify:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: verify
      tags: [upkeep]
      summary: Check one step's worth of the feed's stored data
      description: >-
        Repeat with `after` until there is no `next`. Damage is reported in `problems`.
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: What this step found.
          content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feeds/{feed}/fork:
    parameters:
      - $ref: "#/components/parameters/feed"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: fork
      tags: [forks]
      summary: Make a new feed with this one's history
      description: >-
        No payload is copied. The token needs its scope on both feeds.
      x-scope: admin
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ForkRequest"}}}
      responses:
        "201":
          description: The new feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Feed"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/merge:
    parameters:
      - $ref: "#/components/parameters/pin"
    get:
      operationId: previewMerge
      tags: [forks]
      summary: Show what a three-way merge would do
      description: >-
        The token needs its scope on every feed named.
      x-scope: read
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - name: left
          in: query
          required: true
          description: The tip to merge into, as `feed` or `feed@commit`.
          schema: {type: string}
        - name: right
          in: query
          required: true
          description: The tip to merge from.
          schema: {type: string}
        - name: base
          in: query
          description: The default is the last point that the tips share.
          schema: {type: string}
      responses:
        "200":
          description: A page of changes, in key order.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergePreview"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: merge
      tags: [forks]
      summary: Publish the right side's changes as one commit on the left
      description: >-
        The token needs its scope on every feed named.
      x-scope: admin
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MergeRequest"}}}
      responses:
        "200":
          description: Merged.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergeResult"}}}
        "202":
          description: Still sealing. Watch the left feed's `stream`.
          content: {application/json: {schema: {$ref: "#/components/schemas/MergeResult"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions:
    get:
      operationId: listSubscriptions
      tags: [subscriptions]
      summary: List subscriptions by name
      description: >-
        Shows only those on feeds that the token may consume.
      x-scope: any
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - name: feed
          in: query
          description: Only this feed's subscriptions.
          schema: {$ref: "#/components/schemas/Name"}
      responses:
        "200":
          description: A page of subscriptions.
          content: {application/json: {schema: {$ref: "#/components/schemas/SubscriptionList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    put:
      operationId: bindSubscription
      tags: [subscriptions]
      summary: Create a subscription
      description: >-
        Gives `subscription_exists` if the name is bound to another feed.
      x-scope: consume
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - name: feed
          in: query
          required: true
          description: The feed to follow.
          schema: {$ref: "#/components/schemas/Name"}
        - name: feed_id
          in: query
          description: Follow only the feed with this id.
          schema: {$ref: "#/components/schemas/ID"}
      responses:
        "200":
          description: It was there already, and has not moved.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        "201":
          description: Created.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getSubscription
      tags: [subscriptions]
      summary: Describe a subscription
      x-scope: consume
      x-repeat: safe
      responses:
        "200":
          description: The subscription.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSubscription
      tags: [subscriptions]
      summary: Delete a subscription
      x-scope: consume
      x-repeat: unsafe
      responses:
        "204":
          description: Deleted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/records:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: readSubscription
      tags: [subscriptions]
      summary: Read from the saved position
      description: >-
        Leaves out what is acknowledged, and moves nothing. `from`, an earlier `end`, reads ahead. A page may
        be empty while `more` is true.
      x-scope: consume
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/max_bytes"
        - $ref: "#/components/parameters/payload"
        - $ref: "#/components/parameters/segments"
        - $ref: "#/components/parameters/member"
      responses:
        "200":
          description: A page.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Page"}}
            application/vnd.sealfeed.page.v1: {schema: {$ref: "#/components/schemas/BinaryPage"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/poll:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: pollSubscription
      tags: [subscriptions]
      summary: Read from the saved position, waiting for a commit if there is none
      x-scope: consume
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/max_bytes"
        - $ref: "#/components/parameters/payload"
        - $ref: "#/components/parameters/segments"
        - $ref: "#/components/parameters/member"
        - $ref: "#/components/parameters/wait"
        - name: advance
          in: query
          description: The `end` of the page before. The subscription is first advanced to it, as by `POST …/advance`, and stays so even if the read then fails.
          schema: {type: string}
      responses:
        "200":
          description: A page, which is empty if the wait ran out.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Page"}}
            application/vnd.sealfeed.page.v1: {schema: {$ref: "#/components/schemas/BinaryPage"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/advance:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: advance
      tags: [subscriptions]
      summary: Move forwards
      description: >-
        An `end` behind the saved position changes nothing.
      x-scope: consume
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AdvanceRequest"}}}
      responses:
        "200":
          description: The subscription.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/ack:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: ack
      tags: [subscriptions]
      summary: Acknowledge single records
      x-scope: consume
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AckRequest"}}}
      responses:
        "200":
          description: The subscription.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/acks:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    get:
      operationId: listAcks
      tags: [subscriptions]
      summary: List the offsets acknowledged singly
      x-scope: consume
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of ranges.
          content: {application/json: {schema: {$ref: "#/components/schemas/AckList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/seek:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: seek
      tags: [subscriptions]
      summary: Set every segment to a position, and clear the acknowledgements
      x-scope: consume
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SeekRequest"}}}
      responses:
        "200":
          description: The subscription.
          content: {application/json: {schema: {$ref: "#/components/schemas/Subscription"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/members/{id}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
      - $ref: "#/components/parameters/id"
    put:
      operationId: join
      tags: [subscriptions]
      summary: Join the group, or renew a lease
      x-scope: consume
      x-repeat: safe
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/JoinRequest"}}}
      responses:
        "200":
          description: The member's lease.
          content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: leave
      tags: [subscriptions]
      summary: Leave the group
      x-scope: consume
      x-repeat: safe
      responses:
        "204":
          description: Left.
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/push:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    put:
      operationId: putPush
      tags: [subscriptions]
      summary: Have the server post the records to a URL
      description: >-
        Replaces any earlier settings, and resumes a push that is paused. The dead-letter feed is made if it is missing,
        and the token needs its scope on that feed too. The server posts `Delivery` bodies, in order and one at a time,
        signed as Standard Webhooks specifies.
      x-scope: admin
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PushRequest"}}}
      responses:
        "200":
          description: The push. It has `secret` only if this request made one.
          content: {application/json: {schema: {$ref: "#/components/schemas/Push"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getPush
      tags: [subscriptions]
      summary: Describe a push
      description: >-
        Gives `push_not_found` for a subscription that is pulled.
      x-scope: admin
      x-repeat: safe
      responses:
        "200":
          description: The push, without its secret.
          content: {application/json: {schema: {$ref: "#/components/schemas/Push"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deletePush
      tags: [subscriptions]
      summary: Go back to pulling
      x-scope: admin
      x-repeat: safe
      responses:
        "204":
          description: The subscription has no push now. It keeps its position.
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/redrive:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/pin"
    post:
      operationId: redrive
      tags: [subscriptions]
      summary: Send the subscription's dead letters to its push URL again
      description: >-
        They are sent in the background, as the original records, before any others. No dead letter is covered by two
        redrives. One call looks at a million records or 256 MiB of the dead-letter feed at most, and the next goes on from there.
        The token needs its scope on that feed too.
      x-scope: admin
      x-repeat: unsafe
      responses:
        "200":
          description: How many will be sent.
          content: {application/json: {schema: {$ref: "#/components/schemas/Redrive"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens:
    post:
      operationId: createToken
      tags: [access]
      summary: Make a scoped token
      x-scope: root
      x-repeat: unsafe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "201":
          description: The token. Its secret is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTokens
      tags: [access]
      summary: List scoped tokens by name
      x-scope: root
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of tokens.
          content: {application/json: {schema: {$ref: "#/components/schemas/TokenList"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: deleteToken
      tags: [access]
      summary: Revoke a scoped token
      description: >-
        Every server refuses the token within 30 seconds.
      x-scope: root
      x-repeat: safe
      responses:
        "204":
          description: Revoked.
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}, description: "The `id` of its feeds' `source`."}
    get:
      operationId: getSource
      tags: [feeds]
      summary: Get what a connector last said of all its feeds
      description: >-
        The token must be able to read one of those feeds. Unless it may read them all, it sees only those that it may, and no
        `position` or `config`. A source that has never reported has revision 0.
      x-scope: any
      x-repeat: safe
      responses:
        "200":
          description: The last report.
          content: {application/json: {schema: {$ref: "#/components/schemas/SourceState"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: reportSource
      tags: [feeds]
      summary: Report how far a connector's feeds have come
      description: >-
        Needs the scope on every feed of this report and of the last. Unless its revision is the next, it gets `position_conflict`.
        Seal all of a point's commits before you report it.
      x-scope: append
      x-repeat: safe
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SourceState"}}}
      responses:
        "200":
          description: The report, as it is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/SourceState"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: getStatus
      tags: [server]
      summary: List what needs attention
      description: >-
        Shows only the feeds that the token may read, and the subscriptions that it may consume. A page may be empty and still have a `next`.
      x-scope: any
      x-repeat: safe
      parameters:
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/info:
    get:
      operationId: getInfo
      tags: [server]
      summary: Describe the server
      x-scope: any
      x-repeat: safe
      responses:
        "200":
          description: Its version, limits and capabilities.
          content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      tags: [server]
      summary: Check that the server answers
      x-scope: none
      x-repeat: safe
      security: []
      responses:
        "200":
          description: It does. Storage is not consulted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}

  parameters:
    feed: {name: feed, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    id: {name: id, in: path, required: true, description: The member., schema: {$ref: "#/components/schemas/Name"}}
    pin:
      name: id
      in: query
      description: >-
        The id of the feed or the subscription that the path names, or of a merge's left feed. If another now has the name, the answer
        is `feed_not_found` or `subscription_not_found`. Nothing is created under an id. The answer's `Sealfeed-Id` header has the id.
      schema: {$ref: "#/components/schemas/ID"}
    erasure: {name: id, in: path, required: true, description: "The erasure.", schema: {$ref: "#/components/schemas/Name"}}
    snapshot: {name: id, in: path, required: true, description: "The snapshot.", schema: {$ref: "#/components/schemas/Name"}}
    restore: {name: id, in: path, required: true, description: "The restore. The client chooses it, and uses the same to resume.", schema: {$ref: "#/components/schemas/Name"}}
    stream: {name: stream, in: path, required: true, schema: {$ref: "#/components/schemas/StreamNumber"}}
    offset: {name: offset, in: path, required: true, schema: {$ref: "#/components/schemas/Count"}}
    key: {name: key, in: query, required: true, schema: {type: string, minLength: 1}}
    from:
      name: from
      in: query
      description: Start after this position. The default is `earliest`.
      schema: {$ref: "#/components/schemas/PositionText"}
    to:
      name: to
      in: query
      description: End at this position. The default is `head`.
      schema: {$ref: "#/components/schemas/PositionText"}
    since:
      name: since
      in: query
      description: In `DEDUP` and `LATEST`, records between this position and `from` compete but are not returned.
      schema: {$ref: "#/components/schemas/PositionText"}
    mode:
      name: mode
      in: query
      description: "`RAW`, `DEDUP`, `LATEST` or `CHANGES`, in any letter case."
      schema: {type: string, default: RAW}
    limit:
      name: limit
      in: query
      description: The most entries on the page. Above 10,000 it is lowered to that.
      schema: {type: integer, minimum: 1}
    max_bytes:
      name: max_bytes
      in: query
      description: The most bytes of JSON on the page, which still holds one record. Above 4 MiB it is lowered to that.
      schema: {type: integer, minimum: 1, default: 4194304}
    prefix: {name: prefix, in: query, description: Only the keys that start with this., schema: {type: string}}
    payload:
      name: payload
      in: query
      description: If false, `size` and `sha256` stand in for each payload.
      schema: {type: boolean, default: true}
    after:
      name: after
      in: query
      description: The `next` of the page before.
      schema: {type: string}
    wait:
      name: wait
      in: query
      description: How many milliseconds to wait for a commit. Above 20,000 it is lowered to that.
      schema: {type: integer, minimum: 0, default: 0}
    segments:
      name: segments
      in: query
      description: Only these segments. The default is all 128.
      schema: {$ref: "#/components/schemas/Segments"}
    member:
      name: member
      in: query
      description: Only the segments that this member owns.
      schema: {$ref: "#/components/schemas/Name"}
    Idempotency-Key:
      name: Idempotency-Key
      in: header
      description: A repeat under the same key in the same feed, within 24 hours, stores nothing and gets the first answer.
      schema: {type: string}

  requestBodies:
    Append:
      required: true
      description: Send a compressed body as `application/x-ndjson`, since API Gateway treats JSON as text.
      content:
        application/json:
          schema:
            type: object
            required: [records]
            properties:
              records: {type: array, minItems: 1, maxItems: 10000, items: {$ref: "#/components/schemas/NewRecord"}}
        application/x-ndjson:
          schema: {type: string, description: One record a line.}
        application/vnd.sealfeed.records.v1:
          schema: {type: string, format: binary, description: "The same records in binary, as api.md lays it out."}

  responses:
    Problem:
      description: A refused or failed request.
      headers:
        Retry-After: {description: "Seconds to wait, with 429 and 503.", schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    CatalogError:
      description: A refused or failed request, in Iceberg's form.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: object, properties: {message: {type: string}, type: {type: string}, code: {type: integer}}}

  schemas:
    ID: {type: string, minLength: 1, description: "Tells a feed or a subscription from all others of its name, past and future."}
    Name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"}
    Count: {type: integer, format: int64, minimum: 0}
    StreamNumber: {type: integer, format: int64, minimum: 1}
    Time: {type: string, format: date-time}
    Hex: {type: string, pattern: "^([0-9a-fA-F]{2})*$"}
    Strings: {type: object, additionalProperties: {type: string}}
    Next: {type: string, minLength: 1, description: "Pass it as `after` for the next page. The last page has none."}
    Cursor: {type: string, pattern: "^[A-Za-z0-9._~-]+$", description: "An opaque position, bound to its feed."}
    Segments: {type: string, example: "0-15,64-79", description: Inclusive ranges of the segments 0 to 127.}
    Date:
      type: string
      example: "2025-03-03"
      description: A business date, which is the day in UTC or the RFC 3339 instant that a commit's data is true for.
    PositionText:
      type: string
      description: >-
        A commit number, `earliest`, `head`, `head~N`, an RFC 3339 time, `asof:DATE`, `offset:N` or a cursor. A time is the last commit before it, so it
        excludes a commit made at that instant. `asof:DATE` is the last commit whose business date is not after DATE, where a day means all of it.
        `head` is resolved on each request: to retry a trim, seek or advance, send a cursor.
    Position:
      oneOf: [{$ref: "#/components/schemas/Count"}, {$ref: "#/components/schemas/PositionText"}]

    NewRecord:
      type: object
      description: >-
        Has exactly one of `value`, `value_base64` and `tombstone`. A null field counts as absent.
        The fields that the server adds to a record are ignored, so what was read can be appended again.
      properties:
        key: {type: string, minLength: 1, description: At most 1024 bytes of UTF-8.}
        version: {oneOf: [{$ref: "#/components/schemas/Count"}, {type: string, pattern: "^[0-9]+$"}]}
        value: {description: Any JSON value but null.}
        value_base64: {type: string, format: byte}
        tombstone: {type: boolean}
        headers: {$ref: "#/components/schemas/Strings"}
        fingerprint: {$ref: "#/components/schemas/Hex"}
    Record:
      type: object
      description: "`commit` and `offset` appear once its stream is sealed; `fingerprint` only if the producer gave one."
      required: [stream, seq, time]
      properties:
        offset: {$ref: "#/components/schemas/Count"}
        commit: {$ref: "#/components/schemas/Count"}
        stream: {$ref: "#/components/schemas/StreamNumber"}
        seq: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        key: {type: string, minLength: 1}
        version: {$ref: "#/components/schemas/Count"}
        value: {nullable: true, description: As it was sent.}
        value_base64: {type: string}
        tombstone: {type: boolean, enum: [true]}
        headers: {$ref: "#/components/schemas/Strings"}
        fingerprint: {$ref: "#/components/schemas/Hex"}
        size: {$ref: "#/components/schemas/Count"}
        sha256: {$ref: "#/components/schemas/Hex"}
    Page:
      type: object
      required: [records, end, commit, head, more]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        end: {$ref: "#/components/schemas/Cursor"}
        commit: {type: integer, format: int64, minimum: 0, description: The last commit covered whole.}
        head: {$ref: "#/components/schemas/Count"}
        more: {type: boolean, description: False once nothing is left up to `to`.}
    BinaryPage:
      type: string
      format: binary
      description: The same page, for a client that names this type in `Accept`. api.md gives the layout.
    BlocksPage:
      type: string
      format: binary
      description: A large page as stored blocks, for a client that names this type in `Accept`. formats.md gives the layout.
    StreamPage:
      type: object
      required: [records, end, more, state]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        end: {$ref: "#/components/schemas/Cursor"}
        more: {type: boolean}
        state: {$ref: "#/components/schemas/StreamState"}
    History:
      type: object
      required: [records]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next: {$ref: "#/components/schemas/Next"}

    Retention:
      type: object
      description: Drops the oldest whole commits. Absent or 0 means no limit.
      properties:
        max_age_s: {$ref: "#/components/schemas/Count"}
        max_commits: {$ref: "#/components/schemas/Count"}
        max_records: {$ref: "#/components/schemas/Count"}
        max_bytes: {$ref: "#/components/schemas/Count"}
    Compaction:
      type: object
      description: Compacts the commits that are older than `after_s` and not among the newest `keep_commits`.
      properties:
        after_s: {$ref: "#/components/schemas/Count"}
        keep_commits: {$ref: "#/components/schemas/Count"}
    Import:
      type: object
      description: The rules by which `sealfeed load` and the feed's S3 inbox turn files into records. At most 64 KiB as JSON.
      properties:
        key: {type: string, description: "The key column, or several with commas between."}
        version: {type: string, description: The version column.}
        snapshot: {type: boolean, description: Each file is the whole table.}
        as_of_name: {type: boolean, description: "Each file's name has its business date, as `2025-03-03` or `20250303`."}
        columns: {type: array, items: {type: string}, description: "The table's columns, in order. A file with others is refused."}
        ignore: {type: array, items: {type: string}, description: Columns to leave out.}
        rename: {type: array, items: {type: string}, description: "Each is `FILECOL=COL`."}
        max_deleted: {type: string, description: "The keys that a snapshot may delete, such as `500` or `2%`. By default a tenth of them or 50, but at most half."}
        max_changed: {type: string, description: The keys that a snapshot may change. By default any number.}
        reading:
          type: object
          description: The reading options of each format.
          properties:
            csv: {$ref: "#/components/schemas/Reading"}
            tsv: {$ref: "#/components/schemas/Reading"}
            ndjson: {$ref: "#/components/schemas/Reading"}
            json: {$ref: "#/components/schemas/Reading"}
            xlsx: {$ref: "#/components/schemas/Reading"}
    Reading:
      type: object
      description: What cannot be detected about a file.
      properties:
        separator: {type: string, description: One ASCII character.}
        quote: {type: string, enum: [none, double]}
        encoding: {type: string, description: "A label of the WHATWG Encoding Standard, such as `shift_jis`."}
        first_line: {type: integer, minimum: 0, description: "Where the table starts, from 1. It is `--skip` plus one."}
        skip_footer: {type: integer, minimum: 0, description: "Lines at the end to leave out, not counting blank ones."}
        columns: {type: array, items: {type: string}, description: The names for a file that has no header.}
        sheet: {type: string, description: The sheet of a workbook.}
        "null": {type: array, items: {type: string}, description: The cells that stand for JSON null.}
        rows: {type: string, description: The member of a JSON object that holds the array of rows.}
        decimal_comma: {type: boolean, description: "`1,20` is 1.20, and `1.200` is 1200."}
        thousands_comma: {type: boolean, description: "`1,200` is 1200."}
        date_format: {type: array, items: {type: string}, description: "Each is `COL=FORMAT`, such as `updated=DD.MM.YYYY`."}
    Schema:
      type: object
      description: What a feed's rows are. guides/types.md has the rules.
      required: [key, columns]
      properties:
        version: {type: integer, format: int64, minimum: 0, description: "From 1. In a request it may be left out, and must otherwise be the next."}
        key: {type: array, nullable: true, items: {type: string}, description: "The key columns, which need not be among `columns`."}
        columns: {type: array, nullable: true, items: {$ref: "#/components/schemas/Column"}}
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        commit: {type: integer, format: int64, description: The commit that began this version.}
        ignores_index: {type: boolean, description: "Loads leave out a file's unnamed first column, as they did before the feed had a schema."}
        dropped: {type: boolean, description: "Only in a backup: this version, which has no columns, is where the schema was dropped."}
    Column:
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type:
          type: string
          description: >-
            `text`, `integer`, `decimal(P,S)`, `double`, `boolean`, `date`, `time`, `timestamp`, `timestamptz`, `binary` or `json`;
            or `undecided` for a column that has had no value.
        declared: {type: boolean, description: "A user chose the type, so it never widens by itself."}
        key_format: {type: string, description: "How a key column's values are spelt in keys, such as `YYYY-MM-DD hh:mm:ss`."}
        non_finite: {type: boolean, description: "A decimal may also be `NaN`, `Infinity` or `-Infinity`, and a date `infinity` or `-infinity`."}
    Check:
      type: object
      description: A rule of a schema. guides/gate.md has their meanings.
      required: [kind]
      properties:
        kind: {type: string, enum: [required, min, max, one-of, pattern, unique, max-change, min-rows]}
        columns: {type: array, items: {type: string}, description: "One, but any number for `unique` and none for `min-rows`."}
        value: {type: string}
        values: {type: array, items: {type: string}, description: For `one-of`.}
    LoadRequest:
      type: object
      description: The options of `sealfeed load`, which are saved in the feed as those are.
      properties:
        columns:
          type: array
          description: In order, if the rows come from something that has columns.
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              type: {type: string, description: "If it brings one. A first load takes that, as long as every cell fits it."}
        key: {type: array, items: {type: string}}
        version: {type: string}
        ignore: {type: array, items: {type: string}}
        rename: {type: array, items: {type: string}, description: Each is `FILECOL=COL`.}
        types: {type: array, items: {type: string}, description: Each is `COL=TYPE`.}
        date_format: {type: array, items: {type: string}, description: Each is `COL=FORMAT`.}
        deleted_when: {type: array, items: {type: string}, description: Each is `COL=VALUE`.}
        decimal_comma: {type: boolean}
        thousands_comma: {type: boolean}
        last_row_is_data: {type: boolean, description: Though it may look like a total.}
        max_deleted: {type: string}
        max_changed: {type: string}
        rejects: {type: boolean, description: "Leave bad rows out, and list them in the result. At most 10,000."}
        max_rejected: {type: string}
        changes: {type: boolean}
        accept_columns: {type: boolean}
        force: {type: boolean}
        reset_rules: {type: boolean}
        dry_run: {type: boolean}
        hold: {type: boolean}
        message: {type: string}
        as_of: {$ref: "#/components/schemas/Date", description: That the rows are true for. A feed that has dates needs it.}
    LoadResult:
      type: object
      required: [rows, records, commit, added, changed, deleted, unchanged, stale, raised]
      properties:
        rows: {$ref: "#/components/schemas/Count"}
        records: {$ref: "#/components/schemas/Count"}
        stream: {$ref: "#/components/schemas/StreamNumber"}
        commit: {type: integer, format: int64, nullable: true, description: "Null if there was nothing to write, or the load is held."}
        held: {type: boolean, description: "`stream` waits for a review."}
        skipped: {type: boolean, description: The feed already has these rows under their date.}
        suppressed: {$ref: "#/components/schemas/Count"}
        rejected: {$ref: "#/components/schemas/Count"}
        added: {$ref: "#/components/schemas/Count"}
        changed: {$ref: "#/components/schemas/Count"}
        deleted: {$ref: "#/components/schemas/Count"}
        unchanged: {$ref: "#/components/schemas/Count"}
        stale: {$ref: "#/components/schemas/Count"}
        raised: {$ref: "#/components/schemas/Count"}
        schema: {$ref: "#/components/schemas/Schema"}
        rejects:
          type: array
          items:
            type: object
            required: [cause, lines]
            properties:
              cause: {type: string}
              lines: {type: array, items: {type: integer}, description: "The rows' numbers, from 1."}
    Namespace: {type: array, items: {type: string}, description: The levels of an Iceberg namespace.}
    IcebergTable:
      type: object
      required: [namespace, table, snapshot, commit, rows, bytes, written]
      properties:
        namespace: {type: string, description: With dots between its levels.}
        table: {type: string}
        snapshot: {type: integer, format: int64, description: "The newest one's id, or 0 while there is none."}
        commit: {$ref: "#/components/schemas/Count", description: Whose table that snapshot is.}
        refreshed: {$ref: "#/components/schemas/Time"}
        rows: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count", description: Of its data files and delete files.}
        written: {$ref: "#/components/schemas/Count", description: The bytes of all that its refresh wrote.}
        error: {type: string, description: Why the last refresh failed.}
        wanted: {type: integer, format: int64, description: "Only with 202: the commit that the refresh will reach."}
    LoadReport:
      type: object
      properties:
        ends_line: {type: boolean, description: "The file was text, and had a final line end."}
        refusal: {$ref: "#/components/schemas/LoadRefusal"}
    LoadRefusal:
      type: object
      description: What is kept of a refused load. It has no key or value.
      required: [cause]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        cause: {type: string, enum: [file, columns, checks, total, cut_short, all_changed, older, date, max_deleted, max_changed]}
        line: {type: integer}
        counts:
          type: array
          items:
            type: object
            required: [check, cells]
            properties:
              check: {type: string, description: "A kind of check, or `type`."}
              column: {type: string}
              cells: {$ref: "#/components/schemas/Count"}
        cells:
          type: array
          description: The first 20.
          items:
            type: object
            required: [line, check]
            properties:
              line: {type: integer}
              column: {type: string}
              check: {type: string}
    Erased:
      type: object
      description: Only if erasures have taken records. Every read lacks those, at any position, but `records` still counts them.
      required: [records]
      properties:
        records: {$ref: "#/components/schemas/Count"}
        last_at: {$ref: "#/components/schemas/Time"}
        uncounted: {type: boolean, description: "Others may have been erased by a restore, or by an earlier release."}
    Hold:
      type: object
      description: A load that was stored for a review. It waits for that while its stream is open.
      required: [since, head]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        head: {type: integer, format: int64, description: "The commit that it follows. Once the feed has another, it cannot be approved."}
        as_of: {$ref: "#/components/schemas/Date"}
        author: {type: string}
        message: {type: string}
        schema: {$ref: "#/components/schemas/Schema"}
    Status:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [feed, kind, since, detail]
            properties:
              feed: {$ref: "#/components/schemas/Name"}
              kind:
                type: string
                description: >-
                  `late`, `refused`, `held`, `feed_failing`, `iceberg_failing` or `open_load`; of a connector, `source_stopped`, `source_behind` or
                  `not_mirrored`; or, of a subscription, `truncated`, `webhook_failing`, `webhook_paused`,
                  `lagging` or `dead_letters`. More may be added.
              since: {$ref: "#/components/schemas/Time"}
              detail: {type: string}
              stream: {$ref: "#/components/schemas/StreamNumber"}
              subscription: {$ref: "#/components/schemas/Name"}
        next: {$ref: "#/components/schemas/Next"}
    SchemaSummary:
      type: object
      description: The newest version of a feed's schema, if it has ever had one.
      required: [version, commit, columns]
      properties:
        version: {$ref: "#/components/schemas/Count"}
        commit: {$ref: "#/components/schemas/Count"}
        columns: {type: integer, description: "How many it has, or 0 if the feed has no schema any more."}
        dropped: {type: boolean}
    SchemaChange:
      type: object
      required: [commit]
      properties:
        commit: {type: integer, nullable: true, format: int64}
        stream: {type: integer, format: int64, description: Only with a 202.}
    SettingsPatch:
      type: object
      properties:
        keyed: {type: boolean, description: True in a new feed unless given.}
        require_version: {type: boolean, description: Refuse a keyed record that has no version.}
        seal_after_ms: {type: integer, minimum: 0, maximum: 900000, description: 1000 in a new feed unless given.}
        retention: {$ref: "#/components/schemas/Retention"}
        compaction: {$ref: "#/components/schemas/Compaction"}
        hold_for_subscriptions: {type: boolean, description: The floor never passes a subscription.}
        review: {type: boolean, description: Hold every load for approval. Any other write needs `admin`.}
        expect_every_s: {type: integer, format: int64, minimum: 0, description: The feed is late if nothing arrives for this long.}
        iceberg_s:
          type: integer
          format: int64
          minimum: 0
          maximum: 604800
          description: Keep an Iceberg table that is at most this far behind. It needs a schema. 0 removes the table.
        import: {$ref: "#/components/schemas/Import"}
    Feed:
      type: object
      required: [name, id, keyed, require_version, seal_after_ms, hold_for_subscriptions, head, floor, records, bytes]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        as_of: {$ref: "#/components/schemas/Date", description: The head's.}
        id: {$ref: "#/components/schemas/ID"}
        keyed: {type: boolean}
        require_version: {type: boolean}
        seal_after_ms: {$ref: "#/components/schemas/Count"}
        retention: {$ref: "#/components/schemas/Retention"}
        compaction: {$ref: "#/components/schemas/Compaction"}
        hold_for_subscriptions: {type: boolean}
        import: {$ref: "#/components/schemas/Import"}
        head: {$ref: "#/components/schemas/Count"}
        source: {$ref: "#/components/schemas/Source"}
        floor: {type: integer, format: int64, minimum: 0, description: The last commit that has left the log.}
        records: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count"}
        review: {type: boolean}
        expect_every_s: {$ref: "#/components/schemas/Count"}
        iceberg_s: {$ref: "#/components/schemas/Count"}
        last_arrival: {type: string, format: date-time, description: Of a load or an append. Only with `expect_every_s`.}
        last_refusal: {$ref: "#/components/schemas/LoadRefusal"}
        ends_line: {type: boolean, description: "The last file that it took was text, with a final line end."}
        oldest_unsealed: {$ref: "#/components/schemas/Time"}
        last_error: {type: string, description: Why background work on the feed last failed.}
        erased: {$ref: "#/components/schemas/Erased"}
        erasing: {type: boolean, description: "An erasure has not removed all its records yet."}
        erasures: {type: integer, format: int64, description: "How many have reached the feed. Without any, no key is suppressed."}
        schema: {$ref: "#/components/schemas/SchemaSummary"}
        trimmed_through:
          type: integer
          format: int64
          description: The last commit that was dropped, if any. Those after it, through the floor, are compacted.
        forked_from:
          type: object
          description: Where a fork left its parent, which may have been deleted since.
          required: [commit]
          properties:
            feed: {type: string, description: Only if the token covers it.}
            commit: {$ref: "#/components/schemas/Count"}
        retention_compacts:
          type: boolean
          description: The feed is a loaded or mirrored table, so `retention` compacts old commits and drops no row.
    FeedList:
      type: object
      required: [feeds]
      properties:
        feeds: {type: array, items: {$ref: "#/components/schemas/Feed"}}
        next: {$ref: "#/components/schemas/Next"}
    FeedHead:
      type: object
      required: [commit, cursor, next_offset, floor]
      properties:
        commit: {$ref: "#/components/schemas/Count"}
        cursor: {$ref: "#/components/schemas/Cursor"}
        next_offset: {$ref: "#/components/schemas/Count"}
        floor: {$ref: "#/components/schemas/Count"}
    Commit:
      type: object
      required: [commit, stream, first_offset, records, bytes, time]
      properties:
        commit: {$ref: "#/components/schemas/Count"}
        as_of: {$ref: "#/components/schemas/Date", description: "Its own, or else that of the commit before."}
        stream: {$ref: "#/components/schemas/StreamNumber"}
        first_offset: {$ref: "#/components/schemas/Count"}
        records: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        message: {type: string}
        author: {type: string, description: "The name of the token that wrote it. Plain appends share a commit, so it may be several, with commas between."}
        approved_by: {type: string, description: If it was held for review.}
    Log:
      type: object
      required: [commits]
      properties:
        commits: {type: array, items: {$ref: "#/components/schemas/Commit"}}
        next: {$ref: "#/components/schemas/Next"}

    Receipt:
      type: object
      required: [feed_id, stream, first_seq, count, duplicate]
      properties:
        feed_id: {$ref: "#/components/schemas/ID"}
        stream: {$ref: "#/components/schemas/StreamNumber"}
        first_seq: {$ref: "#/components/schemas/Count"}
        count: {$ref: "#/components/schemas/Count"}
        duplicate: {type: boolean, description: An earlier request under the same idempotency key stored the batch.}
        commit: {$ref: "#/components/schemas/Count"}
    Transaction:
      type: object
      description: Either part may be left out.
      properties:
        appends:
          type: array
          maxItems: 8
          description: One for each feed.
          items:
            type: object
            required: [feed, records]
            properties:
              feed: {$ref: "#/components/schemas/Name"}
              id: {$ref: "#/components/schemas/ID"}
              records: {type: array, minItems: 1, items: {$ref: "#/components/schemas/NewRecord"}}
        advance:
          type: object
          description: "`end` is the `end` of a page of the subscription. Any other position gets `invalid_cursor`."
          required: [subscription, end]
          properties:
            subscription: {$ref: "#/components/schemas/Name"}
            id: {$ref: "#/components/schemas/ID"}
            end: {$ref: "#/components/schemas/Cursor"}
            properties: {$ref: "#/components/schemas/Strings"}
    TransactionResult:
      type: object
      required: [appends]
      properties:
        appends: {type: array, items: {$ref: "#/components/schemas/Receipt"}, description: In the order of the request.}
        subscription: {$ref: "#/components/schemas/Subscription"}
    StreamState: {type: string, enum: [open, sealing, sealed, aborted]}
    Stream:
      type: object
      required: [stream, state, auto, records, bytes, commit]
      properties:
        stream: {$ref: "#/components/schemas/StreamNumber"}
        state: {$ref: "#/components/schemas/StreamState"}
        auto: {type: boolean}
        records: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count"}
        commit: {type: integer, format: int64, nullable: true, description: "Null until sealed, and for good if it had no records."}
        opened: {type: string, format: date-time, description: Only until it is sealed or aborted.}
        expires: {type: string, format: date-time, description: When an open explicit stream will be aborted. Absent if it has no TTL.}
        held: {$ref: "#/components/schemas/Hold"}
    StreamList:
      type: object
      required: [streams]
      properties:
        streams: {type: array, items: {$ref: "#/components/schemas/Stream"}}
        next: {$ref: "#/components/schemas/Next"}
    OpenRequest:
      type: object
      properties:
        ttl_s: {type: integer, format: int64, minimum: 0, description: Abort the stream if it is still open after this long. Absent or 0 for never.}
        snapshot: {type: boolean, description: "It takes rows, as the values of records with no key, for `loadStream`. It cannot be sealed."}
    SealRequest:
      type: object
      properties:
        message: {type: string, description: At most 4096 bytes.}
        as_of:
          $ref: "#/components/schemas/Date"
          description: >-
            It may not be before the feed's. With a later one, the commit is made even with no records. Without one the commit
            keeps the feed's, but a load is then refused.
        if_head: {$ref: "#/components/schemas/Count"}
        if_erasures: {type: integer, format: int64, description: "Unless this is still the feed's `erasures`, the answer is `head_moved`."}
        schema:
          $ref: "#/components/schemas/Schema"
          description: >-
            It becomes the feed's with the commit, which is made even with no records. That needs `admin`, unless it only widens
            inferred types, or is the feed's first and declares none.
        load:
          type: object
          description: Marks the stream as that of a load, which a review holds. A held load is tied to `if_head`, or else to the present head.
          properties:
            hold: {type: boolean, description: Keep it for a review even if the feed does not ask for one.}
            rules: {$ref: "#/components/schemas/Import"}
            ends_line: {type: boolean}
        source: {$ref: "#/components/schemas/Source"}
    Source:
      type: object
      description: >-
        Where a connector has got to in the system that it mirrors. A seal stores it atomically with the commit, or by itself if the
        stream has no records. Unless its revision is one more than the feed's, the seal gets `position_conflict` and the stream is aborted.
      required: [name, revision]
      properties:
        name: {type: string, description: "Of that system, for people."}
        position: {type: string, description: "Whatever the connector needs in order to resume; at most 16 KiB with the name."}
        revision: {type: integer, format: int64, minimum: 1}
        exclusive:
          type: boolean
          description: >-
            The feed refuses every write but an erasure and a seal with a source. Such a seal may change the schema, though not its
            checks, with the `append` scope. Turning this on needs `admin` if the feed has records, unless it has a source and no schema.
        id: {type: string, description: "Names the state that the feed shares with the connector's other feeds."}
        point: {type: string, description: "In a backup and a restored feed: the newest point. A seal ignores it."}
        reached: {type: string, description: "There too: the `position` of the shared state. A seal ignores it."}
    SourceState:
      type: object
      description: >-
        What a connector last said of all its feeds, in at most 380 KiB. A point is a state of the mirrored system that all of them have
        in full. Its date is the `as_of` of the commits that complete it, so `asof:` that date gives the same state in each.
      required: [revision]
      properties:
        revision: {type: integer, format: int64, minimum: 0}
        name: {type: string}
        activity: {type: string, enum: [running, idle, stopped, ended], description: "`idle` is between two runs."}
        feeds:
          type: array
          maxItems: 2000
          items:
            type: object
            required: [name, id, revision]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              id: {$ref: "#/components/schemas/Name"}
              revision: {type: integer, format: int64, description: "Of the feed's own source."}
              until: {type: string, description: "Its last point, if the others have gone on without it."}
              released: {type: integer, format: int64, description: "Its head when the source ended. After that it has no point."}
        point: {type: string, description: "The date of the newest point, as an instant. It never goes back."}
        in_gap: {type: boolean, description: "The dates after `point` name no state, up to that of the next point."}
        position: {type: string, description: "How far the feeds have come, at those revisions, in the connector's own terms."}
        config: {type: string, description: "Whatever else the connector wants to remember."}
        problems:
          type: array
          description: The tables that it cannot mirror in full.
          items:
            type: object
            required: [feed, since, detail]
            properties:
              feed: {type: string}
              since: {$ref: "#/components/schemas/Time"}
              detail: {type: string}
        lag_s: {$ref: "#/components/schemas/Count"}
        held_bytes: {$ref: "#/components/schemas/Count"}
        expect_every_s: {type: integer, format: int64, description: "The connector counts as stopped if it is silent for longer."}
        reported: {$ref: "#/components/schemas/Time"}

    KeyState:
      type: object
      description: A key's winning record. It is left out where the key is absent or deleted.
      required: [version, offset, fingerprint]
      properties:
        version: {$ref: "#/components/schemas/Count"}
        offset: {$ref: "#/components/schemas/Count"}
        fingerprint: {$ref: "#/components/schemas/Hex"}
        value: {description: "In a diff with `values`, as in a record."}
        value_base64: {type: string}
    DiffEntry:
      type: object
      required: [key]
      properties:
        key: {type: string}
        before: {$ref: "#/components/schemas/KeyState"}
        after: {$ref: "#/components/schemas/KeyState"}
        fields: {type: array, items: {type: string}, description: The sorted names of the top-level members whose JSON text differs.}
        omitted: {type: boolean, description: "The two payloads do not fit on one page: fetch each by its offset. `fields` may be left out too."}
    ScanPlan:
      type: object
      required: [commit, schema, rows, columns, parts]
      properties:
        commit: {type: integer}
        schema: {type: integer, description: "The version that the types come from, or 0 if they are inferred."}
        rows: {type: integer, description: In `RAW` mode there may be fewer.}
        columns:
          type: array
          items: {type: object, required: [name, type], properties: {name: {type: string}, type: {type: string}}}
        parts: {type: array, items: {type: string}, description: Where each part starts. There is at least one.}
    Table:
      type: object
      required: [commit, records]
      properties:
        commit: {$ref: "#/components/schemas/Count"}
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next: {$ref: "#/components/schemas/Next"}
    RevertRequest:
      type: object
      description: Has exactly one of `to`, the position to go back to, and `commit`, the one commit to undo.
      properties:
        to: {$ref: "#/components/schemas/Position"}
        commit: {$ref: "#/components/schemas/Position"}
        message: {type: string}
        if_head: {$ref: "#/components/schemas/Count"}
        force: {type: boolean, description: "Delete keys even if their earlier records may have been trimmed, and write even if the feed has a `source`."}
        dry_run: {type: boolean, description: "Check it and count the keys, but write nothing."}
    Diff:
      type: object
      required: [from, to, added, updated, deleted]
      properties:
        from: {$ref: "#/components/schemas/Count"}
        to: {$ref: "#/components/schemas/Count"}
        added: {type: array, items: {$ref: "#/components/schemas/DiffEntry"}}
        updated: {type: array, items: {$ref: "#/components/schemas/DiffEntry"}}
        deleted: {type: array, items: {$ref: "#/components/schemas/DiffEntry"}}
        trimmed: {type: boolean, description: "Records have been trimmed, and a key with none left at a position counted as absent there."}
        next: {$ref: "#/components/schemas/Next"}

    TrimRequest:
      type: object
      required: [through]
      properties:
        through: {$ref: "#/components/schemas/Position"}
        force: {type: boolean, description: "Trim a loaded or mirrored table, though it loses the rows that have not changed since."}
    ThroughRequest:
      type: object
      required: [through]
      properties:
        through: {$ref: "#/components/schemas/Position"}
    Verification:
      type: object
      required: [checked, total, problems]
      properties:
        checked: {type: integer, format: int64, description: Stored bytes checked so far.}
        total: {type: integer, format: int64, description: Stored bytes in all.}
        problems:
          type: array
          items:
            type: object
            required: [object, detail]
            properties:
              object: {type: string}
              detail: {type: string}
        next: {$ref: "#/components/schemas/Next"}
    ForkRequest:
      type: object
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        at: {$ref: "#/components/schemas/Position"}
    MergeChange:
      type: object
      required: [key, take, conflict]
      properties:
        key: {type: string}
        base: {$ref: "#/components/schemas/KeyState"}
        left: {$ref: "#/components/schemas/KeyState"}
        right: {$ref: "#/components/schemas/KeyState"}
        take:
          type: string
          enum: [left, right, both]
          description: The side that changed, or `both` for a row with cells of each. In a conflict, the higher version, and `right` on a tie.
        conflict: {type: boolean}
        columns: {type: array, items: {type: string}, description: "In a conflict between rows, the cells that both sides changed."}
    MergePreview:
      type: object
      required: [base, left, right, changes]
      properties:
        base: {type: string, example: orders@3}
        left: {type: string}
        right: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/MergeChange"}}
        trimmed: {type: boolean, description: "Records have been trimmed, and a key with none left at a position counted as absent there."}
        next: {$ref: "#/components/schemas/Next"}
    MergeRequest:
      type: object
      required: [left, right]
      properties:
        left: {type: string, description: "`feed` or `feed@commit`, which must then be its head."}
        right: {type: string}
        base: {type: string}
        on_conflict: {type: string, enum: [fail, left, right, version], default: fail}
        force: {type: boolean, description: Write even if the left feed has a `source`.}
    MergeResult:
      type: object
      required: [commit, applied]
      properties:
        commit: {type: integer, format: int64, nullable: true, description: "Null if nothing was taken, or while `stream` is sealing."}
        applied: {$ref: "#/components/schemas/Count"}
        trimmed: {type: boolean, description: "Records have been trimmed, and a key with none left at a position counted as absent there."}
        stream: {$ref: "#/components/schemas/StreamNumber"}

    Subscription:
      type: object
      description: "`position`, `commit` and `next_offset` are those of the slowest segment."
      required: [name, feed, position, commit, next_offset, backlog, backlog_is_bound, acked, segments, members, properties, truncated,
        lag_s, advanced_at, id, feed_id]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        id: {$ref: "#/components/schemas/ID"}
        feed: {$ref: "#/components/schemas/Name"}
        feed_id: {$ref: "#/components/schemas/ID"}
        position: {$ref: "#/components/schemas/Cursor"}
        commit: {$ref: "#/components/schemas/Count"}
        next_offset: {$ref: "#/components/schemas/Count"}
        backlog: {type: integer, format: int64, minimum: 0, description: "Offsets up to the head, less `acked`; never above the feed's `records`."}
        backlog_is_bound:
          type: boolean
          description: >-
            `backlog` is only an upper bound, because the segments are at different positions, or records ahead of the
            subscription have been compacted, trimmed or erased.
        acked: {type: integer, format: int64, minimum: 0, description: Offsets acknowledged singly.}
        segments:
          type: array
          items:
            type: object
            required: [segments, position, next_offset]
            properties:
              segments: {$ref: "#/components/schemas/Segments"}
              position: {$ref: "#/components/schemas/Cursor"}
              next_offset: {$ref: "#/components/schemas/Count"}
        members:
          type: array
          items:
            type: object
            required: [id, segments, expires, seen_at]
            properties:
              seen_at: {$ref: "#/components/schemas/Time", description: When it last renewed its lease.}
              id: {$ref: "#/components/schemas/Name"}
              segments: {$ref: "#/components/schemas/Segments"}
              expires: {$ref: "#/components/schemas/Time"}
        properties: {$ref: "#/components/schemas/Strings"}
        truncated: {type: boolean, description: The feed's floor has passed it. Seek to go on.}
        lag_s:
          type: integer
          format: int64
          minimum: 0
          description: The age in seconds, rounded up, of the oldest commit that it has not passed. It is 0 when caught up.
        advanced_at: {type: string, format: date-time, nullable: true, description: When it last moved forwards.}
        created: {type: string, format: date-time, description: A restore keeps it. A subscription that an earlier release made has none.}
        dead_letters:
          type: object
          description: >-
            Only if it has set records aside. `records` counts those that still exist and have not been redriven.
            `feed` is there if the token covers it.
          required: [records, last_at]
          properties:
            first_offset: {type: integer, format: int64, description: "Where they start in that feed. Those before it have been redriven."}
            feed: {$ref: "#/components/schemas/Name"}
            records: {$ref: "#/components/schemas/Count"}
            last_at: {$ref: "#/components/schemas/Time"}
        push: {$ref: "#/components/schemas/PushStatus"}
    PushRequest:
      type: object
      required: [url]
      properties:
        url: {type: string, maxLength: 2048, description: "`https` to a public address, unless the server allows more."}
        mode: {type: string, default: RAW, description: "RAW, DEDUP, LATEST or CHANGES."}
        max_records: {type: integer, maximum: 10000, default: 100, description: In one request.}
        max_attempts: {type: integer, maximum: 100, default: 3, description: At a rejected record before it is set aside.}
        retry_ms: {type: integer, maximum: 3600000, default: 5000, description: The first pause after a failure. It doubles.}
        dead_letter: {$ref: "#/components/schemas/Name"}
        rotate_secret: {type: boolean, description: Make a new secret. For a day the old one signs too.}
    PushStatus:
      type: object
      description: A subscription has this only if it is pushed.
      required: [state, attempts, last_error, next_attempt, redriving]
      properties:
        state: {type: string, enum: [active, retrying, paused]}
        attempts: {type: integer, description: Tries that have failed in a row.}
        last_error: {type: string, description: Empty while it is active. It never holds the URL or a response's body.}
        next_attempt: {type: string, format: date-time, nullable: true, description: Only while it is retrying.}
        redriving: {type: boolean, description: Dead letters are waiting to be sent again.}
        waiting: {type: integer, format: int64, description: How many dead letters are waiting to be sent again.}
    Push:
      type: object
      required: [url, mode, max_records, max_attempts, retry_ms, state, attempts, last_error, next_attempt, redriving]
      properties:
        url: {type: string, maxLength: 2048, description: "`https` to a public address, unless the server allows more."}
        mode: {type: string, default: RAW, description: "RAW, DEDUP, LATEST or CHANGES."}
        max_records: {type: integer, maximum: 10000, default: 100, description: In one request.}
        max_attempts: {type: integer, maximum: 100, default: 3, description: At a rejected record before it is set aside.}
        retry_ms: {type: integer, maximum: 3600000, default: 5000, description: The first pause after a failure. It doubles.}
        dead_letter: {$ref: "#/components/schemas/Name"}
        secret: {type: string, pattern: "^whsec_", description: Shown once.}
        state: {type: string, enum: [active, retrying, paused]}
        attempts: {type: integer, description: Tries that have failed in a row.}
        last_error: {type: string, description: Empty while it is active. It never holds the URL or a response's body.}
        next_attempt: {type: string, format: date-time, nullable: true, description: Only while it is retrying.}
        redriving: {type: boolean, description: Dead letters are waiting to be sent again.}
    Redrive:
      type: object
      required: [records, superseded]
      properties:
        records: {$ref: "#/components/schemas/Count"}
        superseded: {type: integer, format: int64, description: "Letters left out in `LATEST` and `CHANGES`, since their keys have newer records."}
    Delivery:
      type: object
      description: >-
        The body of a request to a webhook. A redriven record that its feed no longer holds has its `offset`,
        but no `commit`, `stream`, `seq` or `time`.
      required: [feed, subscription, records]
      properties:
        feed: {$ref: "#/components/schemas/Name"}
        subscription: {$ref: "#/components/schemas/Name"}
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
    SubscriptionList:
      type: object
      required: [subscriptions]
      properties:
        subscriptions: {type: array, items: {$ref: "#/components/schemas/Subscription"}}
        next: {$ref: "#/components/schemas/Next"}
    OffsetRange: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Count"}, description: A first and a last offset.}
    AckList:
      type: object
      required: [ranges]
      properties:
        ranges: {type: array, items: {$ref: "#/components/schemas/OffsetRange"}}
        next: {$ref: "#/components/schemas/Next"}
    AdvanceRequest:
      type: object
      description: With `expect`, gives `position_conflict` unless the segments stand there.
      required: [end]
      properties:
        end: {$ref: "#/components/schemas/Position"}
        segments: {$ref: "#/components/schemas/Segments"}
        expect: {$ref: "#/components/schemas/Position"}
        properties: {$ref: "#/components/schemas/Strings"}
    AckRequest:
      type: object
      description: "`cursor` is the `end` of the page that the records came on."
      properties:
        offsets: {type: array, items: {$ref: "#/components/schemas/Count"}}
        ranges: {type: array, items: {$ref: "#/components/schemas/OffsetRange"}}
        cursor: {$ref: "#/components/schemas/Cursor"}
    SeekRequest:
      type: object
      required: [to]
      properties:
        to: {$ref: "#/components/schemas/Position"}
    JoinRequest:
      type: object
      properties:
        lease_ms: {type: integer, format: int64, default: 30000, description: "From 1,000 to 86,400,000. Absent or 0 for the default."}
        busy: {type: boolean, default: false, description: "Renew while a page is still being handled: give up no segment, and get `lease_lost` if the member has lapsed."}
    Lease:
      type: object
      required: [segments, expires]
      properties:
        segments: {$ref: "#/components/schemas/Segments"}
        expires: {$ref: "#/components/schemas/Time"}

    EraseRequest:
      type: object
      required: [keys]
      properties:
        keys: {type: array, minItems: 1, maxItems: 10000, items: {type: string, minLength: 1}, description: At most 3 MiB together.}
        key_too: {type: boolean, description: "Leave no tombstones, so that mirrors are not told."}
        dry_run: {type: boolean, description: Only count the records.}
        allow: {type: boolean, description: "Erase nothing, and let loads write the keys again."}
    Keys:
      type: object
      required: [keys]
      properties:
        keys: {type: array, maxItems: 10000, items: {type: string, minLength: 1}, description: At most 3 MiB together.}
    Erasure:
      type: object
      required: [id, state, feeds, records, keys, key_too, token, time]
      properties:
        id: {type: string, description: Empty for a dry run.}
        state: {type: string, enum: [running, done, dry_run]}
        feeds: {type: array, items: {$ref: "#/components/schemas/Name"}, description: Those of its feeds on which the token has `admin`.}
        records: {type: integer, format: int64, description: "In all the feeds together; while it is running, those found so far."}
        keys: {type: integer, description: How many. The keys themselves are never shown.}
        key_too: {type: boolean}
        allow: {type: boolean, description: It is an allowance.}
        token: {type: string, description: The name of the token that asked for it; empty for the root token.}
        time: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        dead_letters: {type: integer, format: int64, description: "That it has taken out of other feeds, once it is done."}
        outputs:
          type: array
          items: {$ref: "#/components/schemas/Name"}
          description: "Once it is done, the feeds that transactions have written from its feeds. It does not reach those."
        other_outputs: {type: integer, description: "How many more such feeds there are, on which the token lacks `admin`."}
    LedgerEntry:
      type: object
      description: What lasts of an erasure or an allowance.
      required: [id, time, secret, hashes]
      properties:
        id: {$ref: "#/components/schemas/Name"}
        time: {$ref: "#/components/schemas/Time"}
        allow: {type: boolean}
        key_too: {type: boolean}
        secret: {type: string, format: byte, description: 32 bytes.}
        hashes: {type: string, format: byte, description: "End to end, the first 16 bytes of each key's HMAC-SHA-256 under the secret."}
        letters_of:
          type: array
          description: If present, it takes only the dead letters from these feeds, and suppresses nothing.
          items:
            type: object
            required: [name, id]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              id: {$ref: "#/components/schemas/Name"}
              restored: {$ref: "#/components/schemas/Time"}
    Ledger:
      type: object
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/LedgerEntry"}}
        next: {$ref: "#/components/schemas/Next"}
    ErasureList:
      type: object
      required: [erasures]
      properties:
        erasures: {type: array, items: {$ref: "#/components/schemas/Erasure"}}
        next: {$ref: "#/components/schemas/Next"}

    SnapshotRequest:
      type: object
      properties:
        since: {type: string, description: "The `version` of an earlier snapshot, to learn what is unchanged."}
    Snapshot:
      type: object
      required: [id, expires, feed, lineage, version, unchanged, open_streams]
      properties:
        id: {$ref: "#/components/schemas/Name"}
        expires: {$ref: "#/components/schemas/Time"}
        feed: {$ref: "#/components/schemas/FeedImage"}
        lineage: {$ref: "#/components/schemas/Lineage"}
        version: {type: string}
        unchanged:
          type: array
          items: {$ref: "#/components/schemas/OffsetRange"}
          description: An earlier segment that lies within one of these ranges need not be read again.
        open_streams: {type: integer, description: "Explicit streams, which it does not include."}
    BackupSegment: {type: string, format: binary, description: "Up to 4 MiB, as formats.md lays it out."}
    FeedImage:
      type: object
      description: From `trimmed` through `floor` the feed has only what compaction kept, and from there through `head` every record.
      required: [name, id, settings, streams, trimmed, floor, head, generation]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        id: {$ref: "#/components/schemas/Name"}
        settings: {$ref: "#/components/schemas/SettingsPatch"}
        source: {$ref: "#/components/schemas/Source"}
        schema: {$ref: "#/components/schemas/SchemaSummary"}
        streams: {type: integer, format: int64, description: The last that was opened.}
        trimmed: {$ref: "#/components/schemas/Boundary"}
        floor: {$ref: "#/components/schemas/Boundary"}
        head: {$ref: "#/components/schemas/Boundary"}
        generation: {type: integer, format: int64, description: How often records have left the log.}
        erased: {type: boolean, description: It has had an erasure.}
        erased_before: {type: integer, format: int64, description: The head's offset at the last one.}
        erased_count: {$ref: "#/components/schemas/Erased"}
        ends_line: {type: boolean, description: "The last file that it took was text, with a final line end."}
        heritage: {type: string, description: "An id that it shares with its forks, and keeps when it is restored. Erasures follow that."}
        ledger: {type: array, items: {$ref: "#/components/schemas/Name"}, description: The erasures and allowances that it has had.}
        outputs:
          type: array
          description: The feeds that transactions have written from it, and on which the token has `admin`.
          items:
            type: object
            required: [name, heritage]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              heritage: {$ref: "#/components/schemas/Name"}
    Boundary:
      type: object
      description: A feed just after a commit.
      required: [commit, offset, bytes, time]
      properties:
        commit: {$ref: "#/components/schemas/Count"}
        as_of: {$ref: "#/components/schemas/Date"}
        offset: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        blanks: {type: integer, format: int64, description: How many of the commits so far had no records.}
    Lineage:
      type: object
      properties:
        schemas: {type: array, items: {$ref: "#/components/schemas/Schema"}, description: "The versions of its schema, oldest first."}
        gaps:
          type: array
          description: The dates, between two points of its source, that name no state.
          items: {type: object, required: [before], properties: {after: {type: string}, before: {type: string}}}
        ancestors:
          type: array
          description: The feeds whose history it shares, through a commit. The parent is first.
          items:
            type: object
            required: [name, id, commit, offset]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              id: {$ref: "#/components/schemas/Name"}
              commit: {$ref: "#/components/schemas/Count"}
              offset: {$ref: "#/components/schemas/Count"}
        merges:
          type: array
          description: Since its commit `into`, it has had all that the other feed had at `commit`.
          items:
            type: object
            required: [name, id, commit, into]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              id: {$ref: "#/components/schemas/Name"}
              commit: {$ref: "#/components/schemas/Count"}
              into: {$ref: "#/components/schemas/Count"}
    SubscriptionImage:
      type: object
      required: [name, segments]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        id: {type: string, description: That it had. A restore gives it another.}
        segments: {$ref: "#/components/schemas/Subscription/properties/segments"}
        acks: {type: array, items: {$ref: "#/components/schemas/OffsetRange"}}
        properties: {$ref: "#/components/schemas/Strings"}
        advanced_at: {$ref: "#/components/schemas/Time"}
        created: {$ref: "#/components/schemas/Time"}
        dead_letters: {$ref: "#/components/schemas/Subscription/properties/dead_letters"}
        push: {type: object, description: "The fields of a `PushRequest`, but for `rotate_secret`."}
    Restore:
      type: object
      required: [feed_id, finished, stored]
      properties:
        feed_id: {type: string, description: "That the feed has, or will have."}
        finished: {type: boolean, description: "The feed exists, and this restore made it."}
        stored: {type: array, items: {$ref: "#/components/schemas/OffsetRange"}, description: The offsets whose segments have arrived.}
    FinishRestoreRequest:
      type: object
      properties:
        lineage: {$ref: "#/components/schemas/Lineage"}
        relative:
          type: string
          description: A feed that it is related to by forks, so that an erasure of one reaches both. It needs `admin` on that too.

    Scope: {type: string, enum: [read, append, consume, admin], description: "`admin` includes the other three."}
    TokenRequest:
      type: object
      required: [name, feeds, scopes]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        feeds: {type: array, minItems: 1, maxItems: 100, items: {type: string}, description: "Names, or prefixes that end in `*`."}
        scopes: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Scope"}}
        ttl_s: {type: integer, format: int64, minimum: 0, description: Absent or 0 for a token that never expires.}
    Token:
      type: object
      required: [name, feeds, scopes, created]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        feeds: {type: array, items: {type: string}}
        scopes: {type: array, items: {$ref: "#/components/schemas/Scope"}}
        created: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        token: {type: string, description: "The secret, only in the answer that makes it."}
    TokenList:
      type: object
      required: [tokens]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {$ref: "#/components/schemas/Next"}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok]}
    Info:
      type: object
      required: [version, format_version, backend, limits, capabilities]
      properties:
        version: {type: string}
        format_version: {type: integer}
        backend: {type: string}
        capabilities: {type: array, items: {type: string}}
        access:
          type: object
          description: What the caller's scoped token allows. Absent if the caller may do everything.
          required: [feeds, scopes]
          properties:
            feeds: {type: array, items: {type: string}}
            scopes: {type: array, items: {type: string}}
        limits:
          type: object
          properties:
            key_bytes: {$ref: "#/components/schemas/Count"}
            headers: {$ref: "#/components/schemas/Count"}
            header_bytes: {$ref: "#/components/schemas/Count"}
            payload_bytes: {$ref: "#/components/schemas/Count"}
            record_json_bytes: {$ref: "#/components/schemas/Count"}
            nesting: {$ref: "#/components/schemas/Count"}
            message_bytes: {$ref: "#/components/schemas/Count"}
            append_records: {$ref: "#/components/schemas/Count"}
            append_wire_bytes: {$ref: "#/components/schemas/Count"}
            append_unpacked_bytes: {$ref: "#/components/schemas/Count"}
            stream_appends: {$ref: "#/components/schemas/Count"}
            stream_records: {$ref: "#/components/schemas/Count"}
            stream_bytes: {$ref: "#/components/schemas/Count"}
            page_records: {$ref: "#/components/schemas/Count"}
            page_bytes: {$ref: "#/components/schemas/Count"}
            range_records: {$ref: "#/components/schemas/Count"}
            wait_ms: {$ref: "#/components/schemas/Count"}
    Problem:
      type: object
      description: RFC 9457. Programs should test `code`; `detail` is for people.
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, minLength: 1}
        index: {type: integer, description: "The record at fault in its batch, from 0."}
        floor: {type: integer, format: int64, description: With `commit_truncated`.}
        first_stream: {type: integer, format: int64, description: With `stream_truncated`.}
        code:
          type: string
          enum: [
            invalid_request, invalid_record, invalid_cursor, feed_not_keyed, position_ahead, no_common_base,
            unauthorized, forbidden, feed_not_found, stream_not_found, key_not_found, record_not_found,
            subscription_not_found, schema_not_found, push_not_found, snapshot_not_found, restore_not_found, erasure_not_found,
            token_not_found, route_not_found, method_not_allowed, feed_exists,
            subscription_exists, token_exists, stream_closed, stream_full, seq_mismatch, head_moved,
            idempotency_conflict, position_conflict, lease_lost, merge_conflict, commit_truncated,
            stream_truncated, stream_aborted, too_large, throttled, unavailable, corrupt, upgrade_required]
