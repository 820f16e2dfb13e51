package io.sealfeed;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/** What to read. It is immutable: each method returns a changed copy. */
public final class ReadRequest {
  private final String feed;
  private final Map<String, String> query;

  private ReadRequest(String feed, Map<String, String> query) {
    this.feed = feed;
    this.query = query;
  }

  /** Reads a feed from its earliest record, or a subscription to it from the saved position. */
  public static ReadRequest of(String feed) {
    return new ReadRequest(Request.checkName("feed", feed), Map.of());
  }

  /** Reads what comes after a position. */
  public static ReadRequest from(CursorToken from) {
    return of(from.feed()).startingAt(from);
  }

  /** Reads through a position, and not to the head. */
  public ReadRequest to(CursorToken to) {
    return with("to", CursorToken.positionIn(feed, to));
  }

  /** Lets the records after an earlier position compete in DEDUP and LATEST, without returning them. */
  public ReadRequest since(CursorToken since) {
    return with("since", CursorToken.positionIn(feed, since));
  }

  public ReadRequest mode(ReadMode mode) {
    return with("mode", mode.name());
  }

  /** Sets the most records on a page, up to 10,000. It never changes what the pages hold together. */
  public ReadRequest pageSize(int records) {
    return with("limit", Integer.toString(records));
  }

  public ReadRequest pageBytes(int bytes) {
    return with("max_bytes", Integer.toString(bytes));
  }

  /** Gives each payload's size and SHA-256 in its place. */
  public ReadRequest withoutPayloads() {
    return with("payload", "false");
  }

  /** Reads only these segments of a subscription, such as {@code 0-63}. */
  public ReadRequest segments(String segments) {
    return with("segments", segments);
  }

  /** Reads the segments of this member of a subscription's group. */
  public ReadRequest member(String member) {
    return with("member", member);
  }

  ReadRequest startingAt(CursorToken from) {
    return with("from", CursorToken.positionIn(feed, from));
  }

  String feed() {
    return feed;
  }

  Map<String, String> query() {
    return query;
  }

  /** Fixes one of the request's positions, if it has that one. */
  ReadRequest resolve(String name, Function<ReadRequest, ReadPage> read) {
    return query.containsKey(name) ? with(name, new CursorToken(feed, query.get(name)).resolve(read).position()) : this;
  }

  ReadRequest orElse(String name, Object value) {
    return query.containsKey(name) ? this : with(name, value.toString());
  }

  private ReadRequest with(String name, String value) {
    Map<String, String> changed = new HashMap<>(query);
    changed.compute(name, (ignored, old) -> value);
    return new ReadRequest(feed, changed);
  }
}
