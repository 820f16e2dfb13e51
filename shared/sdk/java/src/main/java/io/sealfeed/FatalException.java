package io.sealfeed;

/** Throw this in {@link Subscription#process} for a failure that is not the record's fault. The run stops, with no retry or dead letter. */
public final class FatalException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public FatalException(String message, Throwable cause) {
    super(message, cause);
  }
}
