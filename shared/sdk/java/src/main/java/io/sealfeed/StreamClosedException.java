package io.sealfeed;

/** The stream takes no more appends. */
public final class StreamClosedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  StreamClosedException(Problem problem) {
    super(problem);
  }
}
