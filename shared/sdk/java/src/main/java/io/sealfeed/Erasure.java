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
 * @param allow whether it is an allowance
 * @param deadLetters how many it has taken out of other feeds
 * @param outputs the feeds that transactions have written from its feeds, which it does not reach
 * @param otherOutputs how many more there are, on which the token lacks admin
 */
public record Erasure(
    String id, State state, List<String> feeds, long records, int keys, boolean keyToo, String token, Instant time, Instant finished,
    boolean allow, long deadLetters, List<String> outputs, int otherOutputs) {

  public Erasure {
    outputs = outputs == null ? List.of() : outputs;
  }

  /** How far an erasure has come. */
  public enum State {
    @JsonProperty("running") RUNNING,
    @JsonProperty("done") DONE,
    @JsonProperty("dry_run") DRY_RUN
  }
}
