package io.sealfeed;

/** The snapshot has expired, or was released by its owner or by an erasure. */
public final class SnapshotNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  SnapshotNotFoundException(Problem problem) {
    super(problem);
  }
}
