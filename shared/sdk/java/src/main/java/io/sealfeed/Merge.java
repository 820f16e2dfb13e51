package io.sealfeed;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;

/** A three-way merge into the left feed. A tip is "feed" or "feed@commit". Without a base, it is the last point that they share. */
public record Merge(String left, String right, String base, OnConflict onConflict, boolean force) {
  /** What to do with a cell that both sides changed. */
  public enum OnConflict {
    @JsonProperty("fail") FAIL,
    @JsonProperty("left") LEFT,
    @JsonProperty("right") RIGHT,
    @JsonProperty("version") VERSION
  }

  /**
   * A key whose content differs between the tips. A state is null where the key is absent; take is "left", "right" or "both".
   * In a conflict between rows, the columns are those that both sides changed. Otherwise they are null.
   */
  public record Entry(
      String key, FeedRecord base, FeedRecord left, FeedRecord right, String take, boolean conflict, List<String> columns) { }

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
