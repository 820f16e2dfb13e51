package io.sealfeed;

/** A stored object is damaged. */
public final class CorruptException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  CorruptException(Problem problem) {
    super(problem);
  }
}
