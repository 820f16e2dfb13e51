package io.sealfeed;

/** A subscription of that name is bound to another feed. */
public final class SubscriptionExistsException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  SubscriptionExistsException(Problem problem) {
    super(problem);
  }
}
