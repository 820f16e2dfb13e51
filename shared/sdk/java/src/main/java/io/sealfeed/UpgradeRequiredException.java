package io.sealfeed;

/** The data was written by a newer release than the server's. */
public final class UpgradeRequiredException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  UpgradeRequiredException(Problem problem) {
    super(problem);
  }
}
