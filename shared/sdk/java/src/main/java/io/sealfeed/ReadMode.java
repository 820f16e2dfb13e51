package io.sealfeed;

/** Picks records from a range. They always come in offset order. */
public enum ReadMode {
  /** Every record. */
  RAW,
  /** The first record with each fingerprint. */
  DEDUP,
  /** Each key's winner, even a tombstone. */
  LATEST,
  /** Each record that changed its key when it arrived. */
  CHANGES
}
