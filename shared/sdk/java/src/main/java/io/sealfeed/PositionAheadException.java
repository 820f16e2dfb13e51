package io.sealfeed;

/** The position is past the head. */
public final class PositionAheadException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  PositionAheadException(Problem problem) {
    super(problem);
  }
}
