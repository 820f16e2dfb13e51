package io.sealfeed;

/** The token lacks the scope for this request. */
public final class ForbiddenException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  ForbiddenException(Problem problem) {
    super(problem);
  }
}
