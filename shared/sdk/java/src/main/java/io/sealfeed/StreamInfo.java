package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;

/** A stream's state and size. Its commit is null until it is sealed, and stays so if it had no records. */
public record StreamInfo(long stream, State state, boolean auto, long records, long bytes, Long commit) {
  /** Where a stream is in its life. */
  public enum State {
    @JsonProperty("open") OPEN,
    @JsonProperty("sealing") SEALING,
    @JsonProperty("sealed") SEALED,
    @JsonProperty("aborted") ABORTED
  }
}
