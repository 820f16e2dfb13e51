package io.sealfeed;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A handle on a feed, for writing and managing it. It costs nothing to make, and threads may share it. {@link Reads} reads it. */
public final class Feed {
  private record Refresh(long commit) { }

  private record Log(List<Commit> commits, String next) { }

  private record StreamList(List<StreamInfo> streams, String next) { }

  private record Published(Long commit, long applied, Long stream, boolean trimmed) { }

  private record ErasureList(List<Erasure> erasures, String next) { }

  private record Keys(List<String> keys) { }

  private record Ledger(List<JsonNode> entries, String next) { }

  private record SchemaChange(Long commit, Long stream) { }

  private record Fork(String name, String at) { }

  private record RevertBody(String to, Long commit, String message, Long ifHead, boolean force, boolean dryRun) { }

  private final Transport transport;
  private final String name;
  private final String path;

  Feed(Transport transport, String name) {
    this.transport = transport;
    this.name = name;
    this.path = path(name);
  }

  static String path(String name) {
    return "/v1/feeds/" + Request.checkName("feed", name);
  }

  public String name() {
    return name;
  }

  /**
   * Returns a handle that keeps to the feed which first answers it. Once that feed is deleted, its calls throw
   * {@link FeedNotFoundException} even if another has taken the name. Whatever takes several requests pins its feed by itself.
   */
  public Feed pin() {
    return new Feed(transport.pinned(), name);
  }

  /** Returns a handle that is pinned to the feed with that id, as {@link FeedInfo} has it. */
  public Feed withId(String id) {
    return new Feed(transport.pinnedTo(path, id), name);
  }

  /** Returns reads that, for this feed, are pinned as this handle is. */
  public Reads reads() {
    return new Reads(transport);
  }

  public FeedInfo info() {
    return transport.call(Request.get(path), FeedInfo.class);
  }

  public FeedHead head() {
    return transport.call(Request.get(path + "/head"), FeedHead.class);
  }

  /** Returns what was the end of the feed at a position. A time means what it does for a table. */
  public FeedHead head(CursorToken at) {
    return transport.call(Request.get(path + "/head").query("at", CursorToken.positionIn(name, at)), FeedHead.class);
  }

  /** Streams the commits after a position, oldest first. */
  public Stream<Commit> log(CursorToken from) {
    Request request = Request.get(path + "/log").query("from", CursorToken.positionIn(name, from));
    return transport.pages(request, Log.class, Log::next).flatMap(page -> page.commits.stream());
  }

  /** Stores records, and returns once they are durable. They become readable about a second later. */
  public Receipt append(Iterable<FeedRecord> records) {
    return append(records, AppendOptions.DEFAULT);
  }

  /**
   * Stores records. Up to 10,000 of them and 4 MiB are stored whole or not at all. More are sent as several
   * batches; to make them one commit, use {@link #openStream()}.
   */
  public Receipt append(Iterable<FeedRecord> records, AppendOptions options) {
    Feed feed = pin();
    Receipt receipt = Batch.append(feed.transport, path, records, options);
    return options.seal() ? feed.awaitCommit(receipt) : receipt;
  }

  /**
   * Makes the feed equal to some rows, in one commit, as {@code sealfeed load} does for a file. Each row is what Jackson writes as a
   * JSON object. A feed that does not exist is made. Rows that are refused throw {@link InvalidRecordException}.
   */
  public LoadResult load(Iterable<?> rows, LoadOptions options) {
    return Loader.load(transport.pinned(), path, rows, options);
  }

  /** Streams the loads that wait for a review, oldest first. {@link Reads#heldDiff} shows one, and {@link #stream} approves it. */
  public Stream<StreamInfo> heldLoads() {
    Request request = Request.get(path + "/streams").query("state", "held");
    return transport.pages(request, StreamList.class, StreamList::next).flatMap(page -> page.streams.stream());
  }

  /** Returns the schema that the feed had at a position, if it had one. */
  public Optional<Schema> schema(CursorToken at) {
    try {
      return Optional.of(transport.call(Request.get(path + "/schema").query("at", CursorToken.positionIn(name, at)), Schema.class));
    } catch (SchemaNotFoundException none) {
      return Optional.empty();
    }
  }

  /** Gives the feed a schema and its checks, once the present rows fit. Returns the commit, or null if nothing changed. */
  public Long setSchema(Schema schema) {
    return pin().changeSchema(new Request("PUT", path + "/schema").json(schema.successor()));
  }

  /** Lets the feed take any record. Returns the commit, or null if nothing changed. */
  public Long dropSchema() {
    return pin().changeSchema(Request.delete(path + "/schema"));
  }

  /** Publishes every write that the feed has acknowledged, so that none can commit after what you write next, and win. */
  public void sealPending() {
    pin().repeatUntilDone(Request.post(path + "/seal"));
  }

  /** Starts a producer whose records wait up to 10 ms for others. */
  public Producer producer() {
    return producer(Batch.MAX_RECORDS, Duration.ofMillis(10));
  }

  /** Starts a producer that sends a batch when it has so many records, or when its first has lingered that long. */
  public Producer producer(int batchRecords, Duration linger) {
    return new Producer(transport, path, batchRecords, linger, false);
  }

  /** Opens an explicit stream, whose records become visible as one commit or never. */
  public FeedStream openStream() {
    return openStream(null, null);
  }

  /** Opens an explicit stream that the server aborts if it is still open after a time. Either argument may be null. */
  public FeedStream openStream(Duration timeToLive, String idempotencyKey) {
    Request request = Request.post(path + "/streams")
        .json(timeToLive == null ? Map.of() : Map.of("ttl_s", timeToLive.plusNanos(999_999_999).toSeconds()))
        .idempotencyKey(AppendOptions.DEFAULT.withIdempotencyKey(idempotencyKey).keyOrRandom());
    Feed feed = pin();
    return feed.stream(feed.transport.call(request, StreamInfo.class).stream());
  }

  public FeedStream stream(long number) {
    return new FeedStream(transport, path, number);
  }

  public Stream<StreamInfo> streams() {
    return transport.pages(Request.get(path + "/streams"), StreamList.class, StreamList::next).flatMap(page -> page.streams.stream());
  }

  /** Changes the settings that are named. */
  public FeedInfo update(FeedSettings settings) {
    return transport.call(new Request("PATCH", path).json(settings.named()), FeedInfo.class);
  }

  /** Removes the feed with its subscriptions. It is not retried, as a retry could hit a new feed of the same name. */
  public void delete() {
    transport.send(Request.delete(path).atMostOnce(true));
  }

  /** Makes a new feed with this one's history through a position. It is not retried, as a retry could not tell its own fork. */
  public Feed fork(String newName, CursorToken at) {
    Feed fork = new Feed(transport, newName);
    transport.send(Request.post(path + "/fork").json(new Fork(newName, CursorToken.positionIn(name, at))).atMostOnce(true));
    return fork;
  }

  /** Adds a commit that undoes earlier ones. It is not retried, as a retry could also undo commits that came in between. */
  public MergeResult revert(Revert revert) {
    String to = CursorToken.positionIn(name, revert.to());
    RevertBody body = new RevertBody(to, revert.commit(), revert.message(), revert.ifHead(), revert.force(), revert.dryRun());
    return pin().publish(Request.post(path + "/revert").json(body));
  }

  /** Drops the commits through that one, with their records. It refuses a loaded or mirrored table. */
  public FeedInfo trim(CursorToken through) {
    return pin().sendTrim(through, false);
  }

  /** Is {@link #trim} for any feed. A table loses the rows that have not changed since that commit. */
  public FeedInfo forceTrim(CursorToken through) {
    return pin().sendTrim(through, true);
  }

  /** Keeps only each key's winner of the commits through that one. */
  public FeedInfo compact(CursorToken through) {
    Feed feed = pin();
    return feed.finish(Request.post(path + "/compact").json(Map.of("through", feed.resolve(through))));
  }

  /** Applies the feed's retention and compaction now. */
  public FeedInfo maintain() {
    return pin().finish(Request.post(path + "/maintain"));
  }

  /** Describes the table that {@link FeedSettings#iceberg} gives the feed. */
  public IcebergTable iceberg() {
    return transport.call(Request.get(path + "/iceberg"), IcebergTable.class);
  }

  /** Brings that table up to the head, or to the newest point of the feed's source, and waits until that is done. */
  public IcebergTable refreshIceberg() {
    Transport pinned = pin().transport;
    long wanted = 0;
    while (true) { // The server waits for some seconds before it says that it is not done.
      IcebergTable table = pinned.call(Request.post(path + "/iceberg/refresh").json(new Refresh(wanted)), IcebergTable.class);
      wanted = table.wanted();
      if (wanted == 0) {
        return table;
      }
    }
  }

  /**
   * Removes every record of some keys for good, here and in the related forks, and waits until that is done.
   * It is not retried, as a retry would also erase what has been written to the keys since.
   */
  public Erasure erase(Erase erase) {
    Feed feed = pin();
    Erasure begun = feed.transport.call(Request.post(path + "/erase").json(erase).atMostOnce(!erase.dryRun()), Erasure.class);
    if (begun.state() != Erasure.State.RUNNING) {
      return begun;
    }
    return Backoff.until(() -> feed.erasure(begun.id()), now -> now.state() != Erasure.State.RUNNING);
  }

  /** Lets loads write up to 10,000 erased keys again. */
  public Erasure allow(Collection<String> keys) {
    return transport.call(Request.post(path + "/erase").json(Map.of("keys", keys, "allow", true)).atMostOnce(true), Erasure.class);
  }

  /** Returns those of up to 10,000 keys that have been erased, and not allowed since. A loader leaves them out. */
  public List<String> suppressed(Collection<String> keys) {
    return transport.call(Request.post(path + "/suppressed").json(new Keys(List.copyOf(keys))), Keys.class).keys;
  }

  public Erasure erasure(String id) {
    return transport.call(Request.get(path + "/erasures/" + Request.checkName("erasure", id)), Erasure.class);
  }

  /** Streams the erasures of the feed and its related forks, oldest first. */
  public Stream<Erasure> erasures() {
    return transport.pages(Request.get(path + "/erasures"), ErasureList.class, ErasureList::next).flatMap(page -> page.erasures.stream());
  }

  /** Streams what lasts of the erasures and allowances, for a backup to keep and give to {@link Restore#addLedgerEntry}. */
  public Stream<JsonNode> ledger() {
    return transport.pages(Request.get(path + "/ledger"), Ledger.class, Ledger::next).flatMap(page -> page.entries.stream());
  }

  /** Holds the feed as of its head, so that it can be copied. The argument is the version of an earlier snapshot, or null. */
  public Snapshot snapshot(String since) {
    return new Snapshot(transport, path, since);
  }

  /** Returns a handle on a restore of this feed. You choose the id, and use the same one to resume. */
  public Restore restore(String id) {
    return new Restore(transport, path + "/restores/" + Request.checkName("restore", id));
  }

  Receipt awaitCommit(Receipt receipt) {
    return receipt.commit() != null ? receipt : receipt.withCommit(stream(receipt.stream()).awaitSeal().commit());
  }

  /** Sends a merge or a revert, and waits until its commit in this feed is readable. */
  MergeResult publish(Request request) {
    request.about = path;
    Published result = transport.call(request.atMostOnce(true), Published.class);
    try {
      Long commit = result.stream == null ? result.commit : stream(result.stream).awaitSeal().commit();
      return new MergeResult(commit, result.applied, result.trimmed);
    } catch (StreamAbortedException aborted) {
      throw Problem.of("head_moved", name + " changed before the commit was ready, so nothing was written: try again");
    }
  }

  private Long changeSchema(Request request) {
    SchemaChange change = transport.call(request, SchemaChange.class);
    return change.stream == null ? change.commit : stream(change.stream).seal().commit(); // It is closed, so this only waits.
  }

  private FeedInfo sendTrim(CursorToken through, boolean force) {
    return transport.call(Request.post(path + "/trim").json(Map.of("through", resolve(through), "force", force)), FeedInfo.class);
  }

  private String resolve(CursorToken position) {
    CursorToken.positionIn(name, position);
    return position.resolve(reads()::page).position();
  }

  private void repeatUntilDone(Request request) {
    Backoff.until(() -> transport.send(request), answer -> answer.status() != 202);
  }

  /** Repeats a request for maintenance until the server has done it all. */
  private FeedInfo finish(Request request) {
    repeatUntilDone(request);
    return info();
  }
}
