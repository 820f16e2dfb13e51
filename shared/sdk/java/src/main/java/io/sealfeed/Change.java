package io.sealfeed;

import java.util.List;

/**
 * A key that differs between two commits. A side is null where the key is absent.
 *
 * @param fields with values, and between two JSON objects, the names of the members that differ; otherwise null
 * @param trimmed whether the feed has lost records to a trim, so that a key with none left counts as absent
 */
public record Change(String key, Kind change, FeedRecord before, FeedRecord after, List<String> fields, boolean trimmed) {
  /** What happened to a key. */
  public enum Kind { ADDED, UPDATED, DELETED }
}
