package io.sealfeed;

/** Another commit came first, so nothing was written. */
public final class HeadMovedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  HeadMovedException(Problem problem) {
    super(problem);
  }
}
