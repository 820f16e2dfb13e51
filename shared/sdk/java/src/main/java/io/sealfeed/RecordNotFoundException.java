package io.sealfeed;

/** There is no record at that offset. */
public final class RecordNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  RecordNotFoundException(Problem problem) {
    super(problem);
  }
}
