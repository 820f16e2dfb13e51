package io.sealfeed;

/** There is no such subscription. */
public final class SubscriptionNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  SubscriptionNotFoundException(Problem problem) {
    super(problem);
  }
}
