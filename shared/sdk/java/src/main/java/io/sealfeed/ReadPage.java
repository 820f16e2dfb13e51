package io.sealfeed;

import java.util.List;

/**
 * Records in offset order.
 *
 * @param end where the next read starts, and what to advance a subscription to
 * @param commit the last commit that is covered whole
 */
public record ReadPage(List<FeedRecord> records, CursorToken end, long commit, long head, boolean more) { }
