package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * A subscription's state. Its position is that of its slowest segment.
 *
 * @param acked how many offsets are acknowledged singly
 * @param lagSeconds the age of the oldest commit that it has not handled
 * @param deadLetters null if it has had none
 * @param push null unless the server posts its records
 */
public record SubscriptionInfo(
    String name, String id, String feed, String feedId, Instant created,
    String position, long commit, long nextOffset, long backlog, boolean backlogIsBound, long acked,
    boolean truncated, List<Segments> segments, List<Lease> members, Map<String, String> properties,
    @JsonProperty("lag_s") long lagSeconds, Instant advancedAt, DeadLetters deadLetters, Push.Status push) {

  /** Where its dead letters went, if the token covers that feed, and how many are still there to redrive. */
  public record DeadLetters(String feed, long records, Instant lastAt) { }

  /** Where some of the segments are. */
  public record Segments(String segments, String position, long nextOffset) { }

  /** The segments that a member of the group owns, and until when. */
  public record Lease(String id, String segments, Instant expires) { }
}
