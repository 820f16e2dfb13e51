package io.sealfeed;

import java.util.HexFormat;
import java.util.UUID;

/**
 * How to append.
 *
 * @param seal whether to wait until the records are readable
 * @param idempotencyKey names the write, so that repeating it within 24 hours stores nothing more; null for a random one
 * @param expectSeq how many records an explicit stream must have already; null for any number
 */
public record AppendOptions(boolean seal, String idempotencyKey, Long expectSeq) {
  public static final AppendOptions DEFAULT = new AppendOptions(false, null, null);
  public static final AppendOptions SEALED = new AppendOptions(true, null, null);

  public AppendOptions withIdempotencyKey(String key) {
    return new AppendOptions(seal, key, expectSeq);
  }

  public AppendOptions withExpectSeq(long seq) {
    return new AppendOptions(seal, idempotencyKey, seq);
  }

  String keyOrRandom() {
    return idempotencyKey == null ? newKey() : idempotencyKey;
  }

  /** A new key starts with the time, so that the server can store the newest ones side by side. */
  static String newKey() {
    return "sealfeed:" + HexFormat.of().toHexDigits(System.currentTimeMillis(), 12) + ":" + UUID.randomUUID();
  }
}
