package io.sealfeed;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Reads a feed record by record, and keeps two places in it: how far it has read, and how far its records are acknowledged.
 * A durable cursor, from {@link Subscription#cursor}, keeps the second on the server. An ephemeral one, from
 * {@link Reads#cursor}, keeps it in memory.
 *
 * <p>Threads may share a cursor, and a read that waits does not hold up acknowledgements.
 */
public sealed interface Cursor extends AutoCloseable permits BufferedCursor {
  /**
   * Where a cursor is.
   *
   * @param read the offset from which reading goes on
   * @param acked every record before this offset is acknowledged
   * @param backlog the offsets up to the head that are not acknowledged; only an upper bound after a compaction
   */
  record State(long read, long acked, long backlog) { }

  /** Returns up to {@code limit} of the next records that are not acknowledged. It returns none only if none come within the wait. */
  default List<FeedRecord> read(int limit, Duration wait) {
    return read(limit, Long.MAX_VALUE, record -> false, wait);
  }

  /** Reads no further than just before an offset, and passes over the records to skip without acknowledging them. */
  List<FeedRecord> read(int limit, long endOffset, Predicate<FeedRecord> skip, Duration wait);

  /** Reports whether a read has a record to give now. */
  boolean hasMore();

  /** Moves the read position back to the acknowledged one, to read again what is not acknowledged. */
  void rewind();

  /** Sets both positions, forwards or back, and forgets the acknowledgements after them. */
  void seek(CursorToken to);

  /** Acknowledges single records, in any order. */
  void ack(long... offsets);

  /** Acknowledges every record up to and including that one. */
  default void ackThrough(long offset) {
    ackThrough(offset, Map.of());
  }

  /** Also saves properties, in the same write. An ephemeral cursor has nowhere to save them, and throws. */
  void ackThrough(long offset, Map<String, String> properties);

  boolean isAcked(long offset);

  State state();

  /** Returns what {@link #ackThrough(long, Map)} has saved. */
  Map<String, String> properties();

  /** Ends the cursor's use. It never deletes a subscription. */
  @Override
  void close();
}
