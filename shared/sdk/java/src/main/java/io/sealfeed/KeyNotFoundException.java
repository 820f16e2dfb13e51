package io.sealfeed;

/** The key is absent or deleted. */
public final class KeyNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  KeyNotFoundException(Problem problem) {
    super(problem);
  }
}
