package io.sealfeed;

/** There is no such token. */
public final class TokenNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  TokenNotFoundException(Problem problem) {
    super(problem);
  }
}
