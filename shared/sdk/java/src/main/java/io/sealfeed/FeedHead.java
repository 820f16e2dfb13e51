package io.sealfeed;

/** The end of a feed. */
public record FeedHead(long commit, String cursor, long nextOffset, long floor) { }
