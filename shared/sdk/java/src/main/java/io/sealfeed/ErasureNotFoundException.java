package io.sealfeed;

/** The feed has no such erasure. */
public final class ErasureNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  ErasureNotFoundException(Problem problem) {
    super(problem);
  }
}
