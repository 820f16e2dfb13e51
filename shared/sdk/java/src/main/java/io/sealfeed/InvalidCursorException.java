package io.sealfeed;

/** The cursor belongs to another feed or mode, or to a deleted feed of the same name. */
public final class InvalidCursorException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  InvalidCursorException(Problem problem) {
    super(problem);
  }
}
