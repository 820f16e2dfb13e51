package io.sealfeed;

/** What {@link Subscription#process} does with a tombstone. */
public enum Deletes {
  /** Gives it to the transform. If that throws, the run stops. */
  TRANSFORM,
  /** Copies it to the output, without the transform. */
  PASS,
  /** Leaves it out. */
  SKIP
}
