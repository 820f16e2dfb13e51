package io.sealfeed;

/** The subscription is not pushed to a webhook. */
public final class PushNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  PushNotFoundException(Problem problem) {
    super(problem);
  }
}
