package io.sealfeed;

/** The stream has reached its limit of appends, records or bytes. */
public final class StreamFullException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  StreamFullException(Problem problem) {
    super(problem);
  }
}
