package io.sealfeed;

/** The request is past a limit, which the message names. */
public final class TooLargeException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  TooLargeException(Problem problem) {
    super(problem);
  }
}
