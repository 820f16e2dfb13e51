package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;

/** A feed's settings and size. The floor is the last commit that has left the log. What the feed does not have is null. */
public record FeedInfo(
    String name, String id, boolean keyed, boolean requireVersion, long sealAfterMs, boolean holdForSubscriptions,
    FeedSettings.Retention retention, FeedSettings.Compaction compaction, @JsonProperty("import") JsonNode importRules,
    long head, long floor, long records, long bytes, Instant oldestUnsealed, String lastError, Source source,
    long trimmedThrough, ForkPoint forkedFrom, long erasures, boolean retentionCompacts, String asOf) {
  /** Where a fork left its parent. The feed is null unless the token covers it. */
  public record ForkPoint(String feed, long commit) { }
}
