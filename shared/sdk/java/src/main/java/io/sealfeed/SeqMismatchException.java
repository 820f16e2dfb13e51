package io.sealfeed;

/** The stream does not have the expected number of records. */
public final class SeqMismatchException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  SeqMismatchException(Problem problem) {
    super(problem);
  }
}
