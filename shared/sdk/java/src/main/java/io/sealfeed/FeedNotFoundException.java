package io.sealfeed;

/** There is no such feed. */
public final class FeedNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  FeedNotFoundException(Problem problem) {
    super(problem);
  }
}
