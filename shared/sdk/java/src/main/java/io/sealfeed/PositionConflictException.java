package io.sealfeed;

/** The subscription has moved since the page was read. Read again. */
public final class PositionConflictException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  PositionConflictException(Problem problem) {
    super(problem);
  }
}
