package io.sealfeed;

/** The feed has no schema, or had none at that position. */
public final class SchemaNotFoundException extends SealfeedException {
  private static final long serialVersionUID = 1L;

  SchemaNotFoundException(Problem problem) {
    super(problem);
  }
}
