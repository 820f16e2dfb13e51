package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;

/**
 * A stream's state and size. Its commit is null until it is sealed, and stays so if it had no records. Only an unfinished stream says
 * when it was opened, and only an open one with a TTL when it expires.
 */
public record StreamInfo(
    long stream, State state, boolean auto, long records, long bytes, Long commit, Instant opened, Instant expires, Hold held) {
  /** A load that was stored for a review. It can be approved for as long as the feed has that head. */
  public record Hold(Instant since, long head, String author, String message, Schema schema) { }

  /** Where a stream is in its life. */
  public enum State {
    @JsonProperty("open") OPEN,
    @JsonProperty("sealing") SEALING,
    @JsonProperty("sealed") SEALED,
    @JsonProperty("aborted") ABORTED
  }
}
