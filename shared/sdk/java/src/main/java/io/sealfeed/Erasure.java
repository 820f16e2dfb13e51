package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.List;

/**
 * An erasure. It never holds the keys.
 *
 * @param records in all the feeds together
 * @param token the name of the token that asked for it; empty for the root token
 * @param finished null until it is done
 */
public record Erasure(
    String id, State state, List<String> feeds, long records, int keys, boolean keyToo, String token, Instant time, Instant finished) {

  /** How far an erasure has come. */
  public enum State {
    @JsonProperty("running") RUNNING,
    @JsonProperty("done") DONE,
    @JsonProperty("dry_run") DRY_RUN
  }
}
