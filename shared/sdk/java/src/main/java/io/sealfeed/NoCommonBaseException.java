package io.sealfeed;

/** The two tips of a merge share no history. */
public final class NoCommonBaseException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  NoCommonBaseException(Problem problem) {
    super(problem);
  }
}
