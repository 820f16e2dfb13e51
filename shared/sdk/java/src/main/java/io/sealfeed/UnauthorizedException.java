package io.sealfeed;

/** The token is missing, unknown or expired. */
public final class UnauthorizedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  UnauthorizedException(Problem problem) {
    super(problem);
  }
}
