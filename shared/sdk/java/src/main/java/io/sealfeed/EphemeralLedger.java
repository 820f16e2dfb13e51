package io.sealfeed;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Keeps a cursor's acknowledgements in memory. */
final class EphemeralLedger implements Ledger {
  /** Bounds the memory of a cursor that reads on and never acknowledges. */
  private static final int MAX_MARKS = 1024;

  /** A place to read on from. It holds a cursor of the server's, since an offset would also pass in a new feed of the same name. */
  private record Mark(long offset, ReadPage page) { }

  private final Reads reads;
  private final Feed feed;
  /** The places to rewind to, in order. The first is at or before the acknowledged position. */
  private final List<Mark> marks = new ArrayList<>();
  /** Includes the offsets that compaction has removed, which nobody will acknowledge. */
  private OffsetSet acked;
  private Mark furthest;

  EphemeralLedger(Reads reads, Feed feed, CursorToken from) {
    this.reads = reads;
    this.feed = feed;
    seek(from);
  }

  @Override
  public void seek(CursorToken to) {
    FeedHead head = feed.head();
    ReadPage page = reads.page(ReadRequest.of(feed.name()).startingAt(to).pageSize(1));
    while (page.records().isEmpty() && page.head() != head.commit()) { // The head moved between the two calls.
      head = feed.head();
      page = reads.page(ReadRequest.from(page.end()).pageSize(1));
    }
    furthest = new Mark(page.records().isEmpty() ? head.nextOffset() : page.records().get(0).offset(), page);
    acked = new OffsetSet().add(0, furthest.offset - 1);
    marks.clear();
    marks.add(furthest);
    fetched(page);
  }

  @Override
  public ReadPage start() {
    return marks.get(0).page;
  }

  @Override
  public ReadPage page(CursorToken from, Duration wait) {
    return reads.poll(ReadRequest.from(from), wait);
  }

  @Override
  public void fetched(ReadPage page) {
    long next = furthest.offset;
    for (FeedRecord record : page.records()) {
      if (record.offset() >= next) {
        acked.add(next, record.offset() - 1);
        next = record.offset() + 1;
      }
    }
    if (next > furthest.offset) {
      furthest = new Mark(next, new ReadPage(List.of(), page.end(), page.commit(), page.head(), page.more()));
      marks.subList(Math.min(marks.size(), MAX_MARKS), marks.size()).clear();
      marks.add(furthest);
    }
  }

  @Override
  public void ack(OffsetSet offsets, CursorToken end) {
    if (offsets.last() >= furthest.offset && offsets.last() >= nextOffset()) {
      throw Problem.of("position_ahead", "offset " + offsets.last() + " cannot be acknowledged: it is past the head of " + feed.name());
    }
    acked.addAll(offsets);
    while (marks.size() > 1 && marks.get(1).offset <= acked.prefix()) {
      marks.remove(0);
    }
  }

  /** Returns the offset at the head, if the feed is still the one that the cursor has read. */
  private long nextOffset() {
    long next = feed.head().nextOffset();
    if (reads.page(ReadRequest.from(furthest.page.end()).pageSize(1).withoutPayloads()).records().isEmpty()) {
      acked.add(furthest.offset, next - 1); // Compaction has removed whatever lies between.
    }
    return next;
  }

  @Override
  public void save(long through, Map<String, String> properties, CursorToken end) {
    throw unsupported();
  }

  @Override
  public OffsetSet known() {
    return acked;
  }

  @Override
  public boolean isAcked(long offset) {
    return acked.contains(offset);
  }

  @Override
  public Cursor.State state(long read) {
    long backlog = Math.min(nextOffset() - acked.size(), feed.info().records());
    return new Cursor.State(Math.max(read, acked.prefix()), acked.prefix(), backlog);
  }

  @Override
  public Map<String, String> properties() {
    throw unsupported();
  }

  private static UnsupportedOperationException unsupported() {
    return new UnsupportedOperationException("an ephemeral cursor saves nothing, so it has no properties; use a subscription's cursor");
  }
}
