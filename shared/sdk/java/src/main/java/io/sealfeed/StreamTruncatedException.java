package io.sealfeed;

/** The stream has left the log. */
public final class StreamTruncatedException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  StreamTruncatedException(Problem problem) {
    super(problem);
  }

  /** Returns the first stream that can be read. */
  public long firstStream() {
    return problem().firstStream();
  }
}
