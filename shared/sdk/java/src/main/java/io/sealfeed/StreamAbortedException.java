package io.sealfeed;

/** The stream was aborted, and nothing of it was published. */
public final class StreamAbortedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  StreamAbortedException(Problem problem) {
    super(problem);
  }
}
