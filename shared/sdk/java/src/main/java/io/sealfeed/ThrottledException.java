package io.sealfeed;

/** The server is busy, and was still busy after the retries. */
public final class ThrottledException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  ThrottledException(Problem problem) {
    super(problem);
  }
}
