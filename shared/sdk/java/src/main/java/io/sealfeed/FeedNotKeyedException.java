package io.sealfeed;

/** The operation needs a keyed feed. */
public final class FeedNotKeyedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  FeedNotKeyedException(Problem problem) {
    super(problem);
  }
}
