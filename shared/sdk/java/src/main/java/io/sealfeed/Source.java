package io.sealfeed;

/**
 * Where a connector has got to in the system that it mirrors in a feed.
 *
 * @param revision from 1; a seal stores a source only if this is one more than the feed's
 * @param exclusive the feed refuses every other writer, and the connector may change its schema
 * @param id names the {@link SourceState} that the feed shares with the connector's other feeds; may be null
 * @param point only in a restored feed: the newest point that its backup had
 */
public record Source(String name, String position, long revision, boolean exclusive, String id, String point) {
  public Source(String name, String position, long revision) {
    this(name, position, revision, false, null, null);
  }
}
