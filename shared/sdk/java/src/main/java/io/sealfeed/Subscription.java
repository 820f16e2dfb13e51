package io.sealfeed;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A durable, named position in a feed. Reading moves nothing, so each record is delivered until it is advanced past. */
public final class Subscription {
  /** Turns one record into the records to append. */
  @FunctionalInterface
  public interface Transform {
    List<FeedRecord> apply(FeedRecord record) throws Exception;
  }

  /** What one call of {@link #process} committed. The records that it moved past include the dead letters. */
  public record Processed(long records, long outputs, long deadLetters) { }

  private record Advance(String end, Map<String, String> properties, String expect) { }

  private record Ack(List<long[]> ranges, String cursor) { }

  private record AckList(List<long[]> ranges, String next) { }

  private record Join(long leaseMs, boolean busy) { }

  private final Transport transport;
  private final String name;
  private final CursorToken start;
  private final AtomicBoolean bound; // shared with the handles that pin makes of it

  Subscription(Transport transport, String name, CursorToken start) {
    this(transport, name, start, new AtomicBoolean());
  }

  private Subscription(Transport transport, String name, CursorToken start, AtomicBoolean bound) {
    this.bound = bound;
    this.transport = transport;
    this.name = Request.checkName("subscription", name);
    this.start = start;
  }

  public String name() {
    return name;
  }

  public String feed() {
    return start.feed();
  }

  /** Is {@link Feed#pin} for a subscription. The exception is {@link SubscriptionNotFoundException}. */
  public Subscription pin() {
    return new Subscription(transport.pinned(), name, start, bound);
  }

  /** Returns a handle that is pinned to the subscription with that id, as {@link SubscriptionInfo} has it. */
  public Subscription withId(String id) {
    return new Subscription(transport.pinnedTo(unboundPath(), id), name, start, bound);
  }

  /** Returns the positions, backlog, lag, members and properties. */
  public SubscriptionInfo info() {
    return transport.call(Request.get(path()), SubscriptionInfo.class);
  }

  /** Returns the saved position, which is that of the slowest segment. */
  public CursorToken position() {
    return new CursorToken(feed(), info().position());
  }

  /** Reads one page from the saved position. At the head it waits for a commit, for 20 seconds at most. */
  public ReadPage poll(ReadMode mode, Duration wait) {
    return poll(ReadRequest.of(feed()).mode(mode), wait);
  }

  /** Reads one page. A request from an earlier page's end reads ahead of the saved position. A page with more may be empty. */
  public ReadPage poll(ReadRequest request, Duration wait) {
    CursorToken.positionIn(feed(), CursorToken.head(request.feed()));
    Subscription work = pin();
    ReadRequest fixed = wait.isZero() ? request : request.resolve("from", work::page);
    return work.transport.decode(Request.page(work.path(), fixed, wait), body -> new BinaryPage(feed(), body)).finish();
  }

  /** Moves forwards, usually to a page's end. */
  public SubscriptionInfo advance(CursorToken end) {
    return advance(end, null, null);
  }

  /**
   * Moves forwards and saves properties, provided that the subscription is at the expected position. Those two may be null.
   * With an expected position it is not retried, as a retry would conflict with its own first try.
   */
  public SubscriptionInfo advance(CursorToken end, Map<String, String> properties, CursorToken expect) {
    Subscription work = pin();
    Advance body = new Advance(work.resolve(end), properties, CursorToken.positionIn(feed(), expect));
    return work.transport.call(Request.post(work.path() + "/advance").json(body).atMostOnce(expect != null), SubscriptionInfo.class);
  }

  /** Acknowledges single records, in any order. */
  public SubscriptionInfo ack(long... offsets) {
    return offsets.length == 0 ? info() : ack(OffsetSet.of(offsets), null);
  }

  /** Sets the position, forwards or back, and clears the acknowledgements. */
  public SubscriptionInfo seek(CursorToken to) {
    Subscription work = pin();
    return work.transport.call(Request.post(work.path() + "/seek").json(Map.of("to", work.resolve(to))), SubscriptionInfo.class);
  }

  /** Joins the group, or renews a lease. {@link #consume} and {@link #process} do this for you. */
  public SubscriptionInfo.Lease join(String member, Duration lease) {
    return join(member, lease, false);
  }

  /** Returns a member's segments to the others. */
  public void leave(String member) {
    transport.send(Request.delete(memberPath(member)));
  }

  /** Opens a durable cursor at the saved position. After a seek by anyone else it fails, until it is rewound. */
  public Cursor cursor() {
    return new BufferedCursor(new DurableLedger(pin()));
  }

  /** Hands each page's records to a handler, and advances when it returns. A handler may see a record twice. */
  public void consume(Consumer<List<FeedRecord>> handler, ConsumeOptions options) {
    if (options.output != null || options.deadLetter != null || options.deletes != Deletes.TRANSFORM) {
      throw Problem.invalidRequest("only process has an output, dead letters and a choice for deletes");
    }
    Subscription work = pin();
    try (ConsumerLoop loop = new ConsumerLoop(work, options)) {
      loop.run(wait -> {
        ReadPage page = loop.poll(null, options.pageSize, wait);
        if (!page.records().isEmpty()) {
          loop.handle(handler, page.records());
        }
        if (loop.moves(page)) {
          work.advance(page.end());
        }
        return page;
      }, () -> { });
    }
  }

  /**
   * Passes each record to a transform, and appends what that returns to the output feed, exactly once: the output is
   * stored in the transaction that advances past its input. When this returns, its output is readable. An output that
   * has its input's key and no version takes the input's version.
   *
   * <p>A record that still throws after the retries goes to the dead-letter feed. Without one the run stops there with a
   * {@link ProcessException}. So it does at a tombstone that fails, after 100 failures in a row, and when several records
   * have failed and none has succeeded.
   */
  public Processed process(Transform transform, ConsumeOptions options) {
    Subscription work = pin();
    try (ConsumerLoop loop = new ConsumerLoop(work, options)) {
      return new Processor(work.transport, work, loop, transform, options).run();
    }
  }

  /**
   * Has the server post the records to a URL, or replaces all the settings of the push and resumes it. It is not retried,
   * as only the first answer has the secret. After a lost reply, call it with {@link PushSettings#rotateSecret}.
   */
  public Push setPush(PushSettings settings) {
    return transport.call(new Request("PUT", path() + "/push").json(settings.named()).atMostOnce(true), Push.class);
  }

  /** Returns the settings and the state of the push, or throws {@link PushNotFoundException}. */
  public Push push() {
    return transport.call(Request.get(path() + "/push"), Push.class);
  }

  /** Goes back to pulling, from the same position. */
  public void deletePush() {
    transport.send(Request.delete(path() + "/push"));
  }

  /** Has the push's dead letters sent to its URL again, and counts them. It is not retried, as a retry would count none. */
  public Redrive redrive() {
    return transport.call(Request.post(path() + "/redrive").atMostOnce(true), Redrive.class);
  }

  /** Removes the subscription. It is not retried, as a retry could remove a new one of the same name. */
  public void delete() {
    bound.set(true);
    try {
      transport.send(Request.delete(path()).atMostOnce(true));
    } catch (ThrottledException | UnavailableException unknown) {
      try {
        info();
      } catch (SubscriptionNotFoundException gone) {
        return; // Only the reply was lost.
      }
      throw unknown;
    }
  }

  ReadPage page(ReadRequest request) {
    return poll(request, Duration.ZERO);
  }

  SubscriptionInfo ack(OffsetSet offsets, CursorToken pageEnd) {
    Ack body = new Ack(offsets.ranges(), CursorToken.positionIn(feed(), pageEnd));
    return transport.call(Request.post(path() + "/ack").json(body), SubscriptionInfo.class);
  }

  /** Streams the first and last offset of each range that is acknowledged singly. */
  Stream<long[]> acks() {
    return transport.pages(Request.get(path() + "/acks"), AckList.class, AckList::next).flatMap(page -> page.ranges.stream());
  }

  /** A busy member gives up no segment, and is refused if its lease has lapsed. */
  SubscriptionInfo.Lease join(String member, Duration lease, boolean busy) {
    return transport.call(new Request("PUT", memberPath(member)).json(new Join(lease.toMillis(), busy)), SubscriptionInfo.Lease.class);
  }

  String knownId() {
    return transport.knownId(unboundPath());
  }

  private String unboundPath() {
    return "/v1/subscriptions/" + name;
  }

  private String resolve(CursorToken position) {
    CursorToken.positionIn(feed(), position);
    return position.resolve(this::page).position();
  }

  private String memberPath(String member) {
    return path() + "/members/" + Request.checkName("member", member);
  }

  /** Creates the subscription on first use, and never again: one that was deleted must be an error, not a new start. */
  private String path() {
    String path = unboundPath();
    if (!bound.get()) {
      transport.send(new Request("PUT", path).query("feed", feed()).query("from", start.position()));
      bound.set(true);
    }
    return path;
  }
}
