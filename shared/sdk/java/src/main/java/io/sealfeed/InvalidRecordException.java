package io.sealfeed;

/** A record cannot be stored. The index says which. */
public final class InvalidRecordException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  InvalidRecordException(Problem problem) {
    super(problem);
  }
}
