package io.sealfeed;

/**
 * Where a connector has got to in the system that it mirrors in a feed.
 *
 * @param revision from 1; a seal stores a source only if this is one more than the feed's
 */
public record Source(String name, String position, long revision) { }
