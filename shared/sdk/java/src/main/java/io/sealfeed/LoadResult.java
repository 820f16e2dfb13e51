package io.sealfeed;

import java.util.List;

/**
 * What a load did, or in a dry run would do.
 *
 * @param commit null if there was nothing to write, or the load is held
 * @param held whether the stream waits for a review
 * @param schema the feed's new one, or null if the load gives it none
 * @param skipped whether the feed already has these rows under their date
 */
public record LoadResult(
    Long commit, boolean held, Long stream, long rows, long records, long added, long changed, long deleted, long unchanged,
    long stale, long raised, long suppressed, long rejected, List<RejectedRows> rejects, Schema schema, boolean skipped) {
  /** The rows, numbered from 1, that were left out for one cause. */
  public record RejectedRows(String cause, List<Integer> lines) { }

  public LoadResult {
    rejects = rejects == null ? List.of() : rejects;
  }
}
