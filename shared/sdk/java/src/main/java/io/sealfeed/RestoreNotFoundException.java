package io.sealfeed;

/** The restore is not open. */
public final class RestoreNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  RestoreNotFoundException(Problem problem) {
    super(problem);
  }
}
