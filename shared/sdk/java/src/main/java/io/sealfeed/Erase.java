package io.sealfeed;

import java.util.Collection;
import java.util.List;

/** What an erasure removes: every record of up to 10,000 keys. */
public record Erase(List<String> keys, boolean keyToo, boolean dryRun) {
  public static Erase keys(Collection<String> keys) {
    return new Erase(List.copyOf(keys), false, false);
  }

  /** Leaves no tombstones, so that mirrors are not told. */
  public Erase withKeyToo() {
    return new Erase(keys, true, dryRun);
  }

  /** Only counts the records. */
  public Erase asDryRun() {
    return new Erase(keys, keyToo, true);
  }
}
