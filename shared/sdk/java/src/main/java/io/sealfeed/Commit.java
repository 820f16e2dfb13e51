package io.sealfeed;

import java.time.Instant;

/** One sealed stream. Its message may be null. */
public record Commit(long commit, long stream, long firstOffset, long records, long bytes, Instant time, String message) { }
