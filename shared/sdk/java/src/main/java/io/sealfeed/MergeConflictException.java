package io.sealfeed;

/** Both sides changed a key, so nothing was written. */
public final class MergeConflictException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  MergeConflictException(Problem problem) {
    super(problem);
  }
}
