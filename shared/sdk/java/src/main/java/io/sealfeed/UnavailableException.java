package io.sealfeed;

/** The server could not be reached or could not answer. A write may have been stored. */
public final class UnavailableException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  UnavailableException(Problem problem) {
    super(problem);
  }
}
