package io.sealfeed;

import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** Where and how the server posts a subscription's records. A setting that is not named takes its default. */
public final class PushSettings {
  private final Map<String, Object> named = new HashMap<>();

  private PushSettings() { }

  public static PushSettings to(URI url) {
    return new PushSettings().set("url", url.toString());
  }

  public PushSettings mode(ReadMode mode) {
    return set("mode", mode);
  }

  /** Sets the most records in one request. */
  public PushSettings maxRecords(int records) {
    return set("max_records", records);
  }

  /** Sets how often a record is rejected on its own before it becomes a dead letter. */
  public PushSettings maxAttempts(int attempts) {
    return set("max_attempts", attempts);
  }

  /** Sets the first pause after a failure. Each later one is twice as long. */
  public PushSettings retryAfter(Duration pause) {
    return set("retry_ms", pause.toMillis());
  }

  /** Names the feed for rejected records, which is made if missing. Without one they are tried for ever. */
  public PushSettings deadLetter(String feed) {
    return set("dead_letter", Request.checkName("feed", feed));
  }

  /** Makes a new secret. For a day each request is signed with the old one too. */
  public PushSettings rotateSecret() {
    return set("rotate_secret", true);
  }

  Map<String, Object> named() {
    return named;
  }

  private PushSettings set(String name, Object value) {
    named.put(name, value);
    return this;
  }
}
