package io.sealfeed;

/** {@link Subscription#process} stopped at a record. The cause is what the transform threw. */
public final class ProcessException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final String TOMBSTONE =
      "; it is a tombstone, which is never set aside: handle it, or choose Deletes.PASS or Deletes.SKIP";

  private final long offset;

  ProcessException(String prefix, FeedRecord record, Exception cause) {
    super(prefix + "the record at offset " + record.offset() + (record.key() == null ? "" : ", with key " + Json.write(record.key()) + ",")
        + " failed: " + cause + (record.tombstone() ? TOMBSTONE : ""), cause);
    this.offset = record.offset();
  }

  public long offset() {
    return offset;
  }
}
