package io.sealfeed;

/** A token of that name exists. */
public final class TokenExistsException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  TokenExistsException(Problem problem) {
    super(problem);
  }
}
