package io.sealfeed;

/** The request is malformed, or has an argument that the route does not take. */
public final class InvalidRequestException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  InvalidRequestException(Problem problem) {
    super(problem);
  }
}
