package io.sealfeed;

import java.time.Instant;

/** One sealed stream. Its message, author and approver may be null, and so may its business date, which is a day or an RFC 3339 time. */
public record Commit(
    long commit, long stream, long firstOffset, long records, long bytes, Instant time, String message, String asOf,
    String author, String approvedBy) { }
