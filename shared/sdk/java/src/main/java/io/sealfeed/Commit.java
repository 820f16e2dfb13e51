package io.sealfeed;

import java.time.Instant;

/** One sealed stream. Its message may be null, and so may its business date, which is a day or an RFC 3339 time. */
public record Commit(long commit, long stream, long firstOffset, long records, long bytes, Instant time, String message, String asOf) { }
