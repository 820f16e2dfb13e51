package io.sealfeed;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** A feed that is held as of one commit, for a day or until it is closed. {@code sealfeed backup} is built on this. */
public final class Snapshot implements AutoCloseable {
  /**
   * What a snapshot has besides its records.
   *
   * @param feed to give to {@link Restore#begin}
   * @param unchanged the first and last offsets of the ranges that are as in the earlier snapshot
   */
  public record Info(
      String id, Instant expires, JsonNode feed, JsonNode lineage, String version, List<List<Long>> unchanged, int openStreams) { }

  private record Since(String since) { }

  /** Where a segment has the offset after its last. */
  private static final int SEGMENT_END = 14;

  private final Transport transport;
  private final Info info;
  private final String path;

  Snapshot(Transport transport, String feedPath, String since) {
    this.transport = transport;
    this.info = transport.call(Request.post(feedPath + "/snapshots").json(new Since(since)), Info.class);
    this.path = feedPath + "/snapshots/" + info.id();
  }

  public Info info() {
    return info;
  }

  /** Streams all the segments. */
  public Stream<byte[]> segments() {
    return segments(info.feed().at("/trimmed/offset").asLong(), info.feed().at("/head/offset").asLong());
  }

  /** Streams the segments that hold the offsets from one up to another. */
  public Stream<byte[]> segments(long from, long to) {
    return from >= to ? Stream.empty() : Paging.stream(() -> segment(from, to), last -> {
      long end = ByteBuffer.wrap(last).order(ByteOrder.LITTLE_ENDIAN).getLong(SEGMENT_END);
      return end < to ? () -> segment(end, to) : null;
    });
  }

  private byte[] segment(long from, long to) {
    return transport.send(Request.get(path + "/segments").query("from", from).query("to", to)).body();
  }

  /** Releases the snapshot. */
  @Override
  public void close() {
    transport.send(Request.delete(path));
  }
}
