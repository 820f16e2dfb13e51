package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.List;

/** A feed's settings and size. The floor is the last commit that has left the log. What the feed does not have is null. */
public record FeedInfo(
    String name, String id, boolean keyed, boolean requireVersion, long sealAfterMs, boolean holdForSubscriptions,
    FeedSettings.Retention retention, FeedSettings.Compaction compaction, @JsonProperty("import") JsonNode importRules,
    long head, long floor, long records, long bytes, Instant oldestUnsealed, String lastError, Source source,
    long trimmedThrough, ForkPoint forkedFrom, long erasures, boolean retentionCompacts, String asOf, Schema.Summary schema,
    boolean review, @JsonProperty("expect_every_s") long expectEverySeconds, Instant lastArrival, Refusal lastRefusal, boolean erasing,
    @JsonProperty("iceberg_s") long icebergSeconds) {
  /** Where a fork left its parent. The feed is null unless the token covers it. */
  public record ForkPoint(String feed, long commit) { }

  /** What is kept of a refused load. The counts may be null. */
  public record Refusal(Instant time, String cause, int line, List<CheckCount> counts) { }

  /** How many cells of a column failed one kind of check, or their {@code type}. */
  public record CheckCount(String check, String column, long cells) { }
}
