package io.sealfeed;

/** The position is below the feed's floor. */
public final class CommitTruncatedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  CommitTruncatedException(Problem problem) {
    super(problem);
  }

  /** Returns the last commit that has left the log. */
  public long floor() {
    return problem().floor();
  }
}
