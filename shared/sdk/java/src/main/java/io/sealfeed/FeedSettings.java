package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** The settings to give a new feed, or to change. One that is not named keeps its default or its present value. */
public final class FeedSettings {
  private final Map<String, Object> named = new HashMap<>();

  /** Drops a feed's oldest commits. 0 is no limit. */
  @JsonInclude(JsonInclude.Include.NON_DEFAULT)
  public record Retention(@JsonProperty("max_age_s") long maxAgeSeconds, long maxCommits, long maxRecords, long maxBytes) { }

  /** Keeps only each key's winner of the commits that are older than so many seconds, and not among the newest. */
  @JsonInclude(JsonInclude.Include.NON_DEFAULT)
  public record Compaction(@JsonProperty("after_s") long afterSeconds, long keepCommits) { }

  public FeedSettings keyed(boolean keyed) {
    return set("keyed", keyed);
  }

  public FeedSettings requireVersion(boolean required) {
    return set("require_version", required);
  }

  public FeedSettings sealAfter(Duration delay) {
    return set("seal_after_ms", delay.toMillis());
  }

  public FeedSettings retention(Retention retention) {
    return set("retention", retention);
  }

  public FeedSettings compaction(Compaction compaction) {
    return set("compaction", compaction);
  }

  public FeedSettings holdForSubscriptions(boolean hold) {
    return set("hold_for_subscriptions", hold);
  }

  /** Holds every load for approval. Any other write then needs the admin scope. */
  public FeedSettings review(boolean review) {
    return set("review", review);
  }

  /** Has the status report the feed as late if nothing arrives for this long. Zero ends that. */
  public FeedSettings expectEvery(Duration interval) {
    return set("expect_every_s", interval.toSeconds());
  }

  /** Keeps an Iceberg table that is at most this far behind. Zero removes it. */
  public FeedSettings iceberg(Duration lag) {
    return set("iceberg_s", lag.toSeconds());
  }

  /** Sets the rules by which files are loaded, in the form of the API's {@code import} setting. */
  public FeedSettings importRules(JsonNode rules) {
    return set("import", rules);
  }

  Map<String, Object> named() {
    return named;
  }

  private FeedSettings set(String name, Object value) {
    named.put(name, value);
    return this;
  }
}
