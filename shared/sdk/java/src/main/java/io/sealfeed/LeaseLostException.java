package io.sealfeed;

/** The member's segments have passed to others. Join again. */
public final class LeaseLostException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  LeaseLostException(Problem problem) {
    super(problem);
  }
}
