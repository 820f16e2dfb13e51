package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;

/**
 * A subscription's webhook: its settings, and how it is doing. What it does not have is null.
 *
 * @param secret what requests are signed with, shown only when it is made
 * @param attempts how many have failed in a row
 */
public record Push(
    String url, ReadMode mode, int maxRecords, int maxAttempts, long retryMs, String deadLetter, String secret,
    State state, int attempts, String lastError, Instant nextAttempt, boolean redriving) {

  /** Whether a push is working. A paused one goes on when its settings are set again. */
  public enum State {
    @JsonProperty("active") ACTIVE,
    @JsonProperty("retrying") RETRYING,
    @JsonProperty("paused") PAUSED
  }

  /** What a subscription shows of its push to a token that may not see the settings. */
  public record Status(State state, int attempts, String lastError, Instant nextAttempt, boolean redriving) { }

  /** Leaves out the secret, and the URL, which may hold one too. */
  @Override
  public String toString() {
    return "Push[state=" + state + ", attempts=" + attempts + ", lastError=" + lastError + "]";
  }
}
