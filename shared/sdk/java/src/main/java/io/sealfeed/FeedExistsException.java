package io.sealfeed;

/** A feed of that name exists, with other settings. */
public final class FeedExistsException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  FeedExistsException(Problem problem) {
    super(problem);
  }
}
