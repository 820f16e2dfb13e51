package io.sealfeed;

import java.time.Instant;

/**
 * The state of a feed's Iceberg table.
 *
 * @param snapshot the newest one's id, or 0 while there is none
 * @param written the bytes of all that its refresh wrote
 * @param error why the last refresh failed, or null
 * @param wanted 0 unless a refresh is under way
 */
public record IcebergTable(
    String namespace, String table, long snapshot, long commit, Instant refreshed, long rows, long bytes, long written, String error,
    long wanted) { }
