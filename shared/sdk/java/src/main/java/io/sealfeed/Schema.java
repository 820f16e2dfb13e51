package io.sealfeed;

import java.util.List;

/**
 * What a feed's rows are. docs/guides/types.md and docs/guides/gate.md have the rules.
 *
 * @param version from 1, or 0 in a schema that is not a feed's yet
 * @param commit the commit that began this version
 */
public record Schema(long version, List<String> key, List<Column> columns, List<Check> checks, long commit, boolean ignoresIndex) {
  /** A column, whose type is such as {@code text} or {@code decimal(10,2)}. A declared type never widens by itself. */
  public record Column(String name, String type, boolean declared, String keyFormat, boolean nonFinite) {
    public static Column of(String name, String type) {
      return new Column(name, type, true, null, false);
    }
  }

  /** A rule for the rows. Its kind is the name of a flag of {@code sealfeed schema set}, such as {@code min} or {@code one-of}. */
  public record Check(String kind, List<String> columns, String value, List<String> values) {
    /** Returns a check of one column. The value is null for {@code required} and {@code unique}. */
    public static Check of(String kind, String column, String value) {
      return new Check(kind, List.of(column), value, null);
    }
  }

  /** The newest version of a feed's schema. It has no columns if the feed has no schema any more. */
  public record Summary(long version, long commit, int columns, boolean dropped) { }

  public Schema {
    checks = checks == null ? List.of() : checks;
  }

  public static Schema of(List<String> key, List<Column> columns) {
    return new Schema(0, key, columns, null, 0, false);
  }

  public Schema withChecks(List<Check> replacement) {
    return new Schema(version, key, columns, replacement, commit, ignoresIndex);
  }

  /** Returns the request that makes this the feed's next version. The server refuses it if another has come since. */
  Schema successor() {
    return new Schema(version == 0 ? 0 : version + 1, key, columns, checks, 0, ignoresIndex);
  }
}
