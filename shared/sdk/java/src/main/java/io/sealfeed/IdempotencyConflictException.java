package io.sealfeed;

/** The idempotency key was used for other records. */
public final class IdempotencyConflictException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  IdempotencyConflictException(Problem problem) {
    super(problem);
  }
}
