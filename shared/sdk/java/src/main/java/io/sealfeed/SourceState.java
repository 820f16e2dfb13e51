package io.sealfeed;

import java.time.Instant;
import java.util.List;

/**
 * What a connector last said of all the feeds that it fills. Text and lists that it left out are null.
 *
 * @param revision counts the reports from 1; 0 if there has been none
 * @param activity {@code running}, {@code idle}, {@code stopped} or {@code ended}
 * @param point the newest date at which the feeds all agree: read each at {@code "asof:" + point} to get one state of the database
 */
public record SourceState(long revision, String name, String activity, List<Member> feeds, String point, boolean inGap, String position,
    String config, List<Omission> problems, long lagS, long heldBytes, long expectEveryS, Instant reported) {
  /**
   * One of the feeds, with the revision of its own source. It has an {@code until} if the others have gone on without it.
   *
   * @param released its head when the source ended; with any later commit it leaves the source
   */
  public record Member(String name, String id, long revision, String until, long released) {
    public Member(String name, String id, long revision, String until) {
      this(name, id, revision, until, 0);
    }
  }

  /** A table that the connector cannot mirror in full. */
  public record Omission(String feed, Instant since, String detail) { }
}
