package io.sealfeed;

/** The URL is not a Sealfeed server's, or the server is too old to have this route. */
public final class RouteNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  RouteNotFoundException(Problem problem) {
    super(problem);
  }
}
