package io.sealfeed;

/** {@link Subscription#process} stopped at a record. The cause is what the transform threw. */
public final class ProcessException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final long offset;

  ProcessException(String prefix, FeedRecord record, Exception cause) {
    super(prefix + "the record at offset " + record.offset() + (record.key() == null ? "" : ", with key " + Json.write(record.key()) + ",")
        + " failed: " + cause, cause);
    this.offset = record.offset();
  }

  public long offset() {
    return offset;
  }
}
