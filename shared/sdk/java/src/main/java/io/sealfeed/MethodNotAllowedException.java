package io.sealfeed;

/** The route does not take this HTTP method. */
public final class MethodNotAllowedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  MethodNotAllowedException(Problem problem) {
    super(problem);
  }
}
