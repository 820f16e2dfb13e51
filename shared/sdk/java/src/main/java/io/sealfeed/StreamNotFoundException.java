package io.sealfeed;

/** There is no such stream. */
public final class StreamNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  StreamNotFoundException(Problem problem) {
    super(problem);
  }
}
