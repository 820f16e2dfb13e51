package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;

/** A three-way merge into the left feed. A tip is "feed" or "feed@commit". Without a base, it is the last point that they share. */
public record Merge(String left, String right, String base, OnConflict onConflict, boolean force) {
  /** What to do with a key that both sides changed. */
  public enum OnConflict {
    @JsonProperty("fail") FAIL,
    @JsonProperty("left") LEFT,
    @JsonProperty("right") RIGHT,
    @JsonProperty("version") VERSION
  }

  /** A key whose content differs between the tips. A state is null where the key is absent; take is "left" or "right". */
  public record Entry(String key, FeedRecord base, FeedRecord left, FeedRecord right, String take, boolean conflict) { }

  public static Merge of(String left, String right) {
    return new Merge(left, right, null, OnConflict.FAIL, false);
  }

  public Merge onConflict(OnConflict policy) {
    return new Merge(left, right, base, policy, force);
  }

  /** Writes even if the left feed has a {@link Source}. */
  public Merge forced() {
    return new Merge(left, right, base, onConflict, true);
  }
}
