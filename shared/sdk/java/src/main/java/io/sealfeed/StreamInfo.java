package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;

/**
 * A stream's state and size. Its commit is null until it is sealed, and stays so if it had no records. Only an unfinished stream says
 * when it was opened, and only an open one with a TTL when it expires.
 */
public record StreamInfo(long stream, State state, boolean auto, long records, long bytes, Long commit, Instant opened, Instant expires) {
  /** Where a stream is in its life. */
  public enum State {
    @JsonProperty("open") OPEN,
    @JsonProperty("sealing") SEALING,
    @JsonProperty("sealed") SEALED,
    @JsonProperty("aborted") ABORTED
  }
}
