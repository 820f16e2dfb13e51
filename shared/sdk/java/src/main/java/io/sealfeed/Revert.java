package io.sealfeed;

/** What a revert undoes: everything after a position, or one commit. */
public record Revert(CursorToken to, Long commit, String message, Long ifHead, boolean force, boolean dryRun) {
  /** Makes the table what it was at a position. */
  public static Revert to(CursorToken position) {
    return new Revert(position, null, null, null, false, false);
  }

  /** Undoes one commit alone. */
  public static Revert commit(long commit) {
    return new Revert(null, commit, null, null, false, false);
  }

  public Revert withMessage(String text) {
    return new Revert(to, commit, text, ifHead, force, dryRun);
  }

  /** Refuses unless this commit is the head. */
  public Revert onlyIfHead(long head) {
    return new Revert(to, commit, message, head, force, dryRun);
  }

  /** Leaves deleted the keys whose earlier records may have been trimmed, and writes even if the feed has a {@link Source}. */
  public Revert forced() {
    return new Revert(to, commit, message, ifHead, true, dryRun);
  }

  /** Checks and counts, but writes nothing. */
  public Revert asDryRun() {
    return new Revert(to, commit, message, ifHead, force, true);
  }
}
