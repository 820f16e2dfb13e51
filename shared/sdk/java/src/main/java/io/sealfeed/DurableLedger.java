package io.sealfeed;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Keeps a cursor's acknowledgements in a subscription. */
final class DurableLedger implements Ledger {
  private final Subscription subscription;
  /** The server leaves what is acknowledged out of its pages. This set does so for pages that are already fetched. */
  private OffsetSet acked = new OffsetSet();

  DurableLedger(Subscription subscription) {
    this.subscription = subscription;
  }

  @Override
  public ReadPage start() {
    acked = new OffsetSet().add(0, subscription.info().nextOffset() - 1);
    return new ReadPage(List.of(), null, 0, 0, true);
  }

  @Override
  public void seek(CursorToken to) {
    subscription.seek(to);
  }

  @Override
  public ReadPage page(CursorToken from, Duration wait) {
    return subscription.poll(request().startingAt(from), wait);
  }

  @Override
  public void fetched(ReadPage page) {
    // The server knows which offsets exist.
  }

  @Override
  public void ack(OffsetSet offsets, CursorToken end) {
    acked.add(0, subscription.ack(offsets, end).nextOffset() - 1).addAll(offsets);
  }

  /** Advances to an offset, which unlike a page's end knows nothing of seeks. So a read looks for a seek before now, and expect after. */
  @Override
  public void save(long through, Map<String, String> properties, CursorToken end) {
    SubscriptionInfo info = subscription.info();
    subscription.page(request().startingAt(end).pageSize(1).withoutPayloads());
    // Segments that are apart have no one position to expect.
    CursorToken expect = info.segments().size() == 1 ? new CursorToken(info.feed(), info.position()) : null;
    CursorToken to = CursorToken.offset(info.feed(), Math.max(through + 1, info.nextOffset()));
    acked.add(0, subscription.advance(to, properties, expect).nextOffset() - 1);
  }

  @Override
  public OffsetSet known() {
    return acked;
  }

  @Override
  public boolean isAcked(long offset) {
    // Single acknowledgements first: one that has left the list by then is behind the position.
    if (subscription.acks().takeWhile(range -> range[0] <= offset).anyMatch(range -> offset <= range[1])) {
      return true;
    }
    SubscriptionInfo info = subscription.info();
    return offset < info.nextOffset() || (info.segments().stream().anyMatch(at -> offset < at.nextOffset()) && isPassed(offset));
  }

  /** Asks whether the subscription would no longer deliver a record. Only its key would say which segment it is in. */
  private boolean isPassed(long offset) {
    ReadRequest request = request().to(CursorToken.offset(subscription.feed(), offset + 1)).pageSize(Batch.MAX_RECORDS).withoutPayloads();
    return Paging.stream(() -> subscription.page(request),
            page -> page.more() ? () -> subscription.page(request.startingAt(page.end())) : null)
        .flatMap(page -> page.records().stream())
        .noneMatch(record -> record.offset() == offset);
  }

  @Override
  public Cursor.State state(long read) {
    SubscriptionInfo info = subscription.info();
    return new Cursor.State(Math.max(read, info.nextOffset()), info.nextOffset(), info.backlog());
  }

  @Override
  public Map<String, String> properties() {
    return subscription.info().properties();
  }

  private ReadRequest request() {
    return ReadRequest.of(subscription.feed());
  }
}
