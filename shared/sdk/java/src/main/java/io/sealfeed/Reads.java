package io.sealfeed;

import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Reads feeds. A call that returns a {@link Stream} fetches its pages as the stream is used. One that returns
 * records in a list holds them all in memory.
 */
public final class Reads {
  private static final Duration FOLLOW_WAIT = Duration.ofSeconds(20);

  private record Fetched(ReadRequest request, BinaryPage page) { }

  private record RecordList(List<FeedRecord> records, String next) { }

  private record ScanProgress(String next) { }

  private record StreamPart(List<FeedRecord> records, String end, boolean more, StreamInfo.State state) { }

  private record DiffEntry(String key, FeedRecord before, FeedRecord after, List<String> fields, boolean omitted) { }

  private record DiffPage(List<DiffEntry> added, List<DiffEntry> updated, List<DiffEntry> deleted, String next, boolean trimmed) { }

  private final Transport transport;

  Reads(Transport transport) {
    this.transport = transport;
  }

  /** Returns all the records from a position to the head. */
  public ReadPage read(CursorToken from, ReadMode mode) {
    return read(ReadRequest.from(from).mode(mode));
  }

  /** Returns all the records between two positions. */
  public ReadPage read(CursorToken from, CursorToken to, ReadMode mode) {
    return read(ReadRequest.from(from).to(to).mode(mode));
  }

  /** Returns all the records of a range. */
  public ReadPage read(ReadRequest request) {
    List<ReadPage> pages = pages(request).toList();
    ReadPage last = pages.get(pages.size() - 1);
    return new ReadPage(pages.stream().flatMap(page -> page.records().stream()).toList(), last.end(), last.commit(), last.head(), false);
  }

  /** Returns all the records of one stream, sealed or not. */
  public StreamPage read(String feed, long stream, ReadMode mode) {
    return readStream(stream, ReadRequest.of(feed).mode(mode));
  }

  /** Returns all the records of one stream of the request's feed, sealed or not. */
  public StreamPage readStream(long stream, ReadRequest read) {
    Request request = Request.get(Feed.path(read.feed()) + "/streams/" + stream + "/records");
    request.query.putAll(read.query());
    List<FeedRecord> records = new ArrayList<>();
    Transport work = transport.pinned();
    while (true) {
      StreamPart part = work.call(request, StreamPart.class);
      records.addAll(part.records);
      if (!part.more) {
        return new StreamPage(Collections.unmodifiableList(records), part.state);
      }
      request.query("from", part.end);
    }
  }

  /** Streams the records of a range. One that runs to the head ends at the head as it is when the first page is read. */
  public Stream<FeedRecord> records(ReadRequest request) {
    return pages(request).flatMap(page -> page.records().stream());
  }

  /** Is {@link #records} a page at a time. The next page is fetched while this one is used. */
  public Stream<ReadPage> pages(ReadRequest request) {
    Reads work = pinned();
    ReadRequest fixed = request.orElse("limit", Batch.MAX_RECORDS).resolve("since", work::page).resolve("to", work::page);
    return Paging.stream(() -> work.fetch(fixed), work::following).map(fetched -> fetched.page.finish());
  }

  /** Is {@link #pages} without an end: at the head it waits for the next commit. Interrupt the thread to stop it. */
  public Stream<ReadPage> follow(ReadRequest request) {
    if (request.query().containsKey("to")) {
      throw Problem.invalidRequest("a read that follows a feed cannot have a `to`");
    }
    Reads work = pinned();
    ReadRequest fixed = request.resolve("from", work::page).resolve("since", work::page);
    return Paging.stream(() -> work.page(fixed),
            page -> () -> work.poll(fixed.startingAt(page.end()), page.more() ? Duration.ZERO : FOLLOW_WAIT))
        .filter(page -> !page.records().isEmpty());
  }

  /** Reads one page. */
  public ReadPage page(ReadRequest request) {
    return start(request, Duration.ZERO).finish();
  }

  /** Reads one page. At the head it waits for a commit, for 20 seconds at most. */
  public ReadPage poll(ReadRequest request, Duration wait) {
    Reads work = pinned();
    return work.start(wait.isZero() ? request : request.resolve("from", work::page), wait).finish();
  }

  /** Returns the record at an offset. */
  public FeedRecord record(String feed, long offset) {
    return transport.call(Request.get(Feed.path(feed) + "/records/" + offset), FeedRecord.class);
  }

  /** Returns the key's winning record, unless the key is absent or deleted. */
  public Optional<FeedRecord> latest(String feed, String key) {
    return latest(CursorToken.head(feed), key);
  }

  /** Returns the key's winning record as it was at a position. */
  public Optional<FeedRecord> latest(CursorToken at, String key) {
    try {
      Request request = Request.get(Feed.path(at.feed()) + "/latest").query("key", key).query("at", at.position());
      return Optional.of(transport.call(request, FeedRecord.class));
    } catch (KeyNotFoundException absent) {
      return Optional.empty();
    }
  }

  /** Streams every record of the key that the feed still holds, newest first. */
  public Stream<FeedRecord> history(String feed, String key) {
    return list(Request.get(Feed.path(feed) + "/history").query("key", key));
  }

  /** Streams the winning record of each key that is present at a position, in key order. */
  public Stream<FeedRecord> table(CursorToken at) {
    return table(at, null);
  }

  /** Streams the part of a table whose keys start with a prefix. */
  public Stream<FeedRecord> table(CursorToken at, String prefix) {
    Request request = Request.get(Feed.path(at.feed()) + "/table").query("at", at.position()).query("prefix", prefix);
    return list(request.query("limit", Batch.MAX_RECORDS));
  }

  /** Streams a table as typed columns, in the order in which its rows are stored. Each page is a whole Arrow IPC stream. */
  public Stream<byte[]> scan(CursorToken at) {
    return scan(at, null, null);
  }

  /** Scans some columns of the rows whose keys start with a prefix. Either may be null, for all. */
  public Stream<byte[]> scan(CursorToken at, String prefix, List<String> columns) {
    return scanRows(at, prefix, columns, false);
  }

  /** Scans each version of each key until a position, with the columns valid_from, valid_to and commit after its own. */
  public Stream<byte[]> scanHistory(CursorToken at, String prefix, List<String> columns) {
    return scanRows(at, prefix, columns, true);
  }

  private Stream<byte[]> scanRows(CursorToken at, String prefix, List<String> columns, boolean history) {
    Request request = Request.get(Feed.path(at.feed()) + "/scan")
        .query("history", history ? true : null)
        .query("at", at.position())
        .query("prefix", prefix)
        .query("columns", columns == null ? null : Json.write(columns));
    Reads work = pinned();
    return Paging.stream(() -> work.scanPage(request), page -> {
      String next = page.headers().firstValue("Sealfeed-Next").orElse(null);
      return next == null ? null : () -> work.scanPage(request.query("after", next));
    }).map(Transport.Answer::body);
  }

  /** Streams the keys that differ between two positions, in key order. Their sides have no payloads. */
  public Stream<Change> diff(CursorToken from, CursorToken to) {
    return diff(from, to, null, false);
  }

  /** Streams the keys that differ and start with a prefix, which may be null. With values, the sides have their payloads. */
  public Stream<Change> diff(CursorToken from, CursorToken to, String prefix, boolean values) {
    Request request = Request.get(Feed.path(from.feed()) + "/diff")
        .query("from", from.position())
        .query("to", CursorToken.positionIn(from.feed(), to))
        .query("prefix", prefix)
        .query("values", values ? true : null);
    return changes(from.feed(), request);
  }

  /** Streams what approving a held load would change. With values, the sides have their payloads. */
  public Stream<Change> heldDiff(String feed, long stream, boolean values) {
    return changes(feed, Request.get(Feed.path(feed) + "/diff").query("stream", stream).query("values", values ? true : null));
  }

  private Stream<Change> changes(String feed, Request request) {
    Reads work = pinned();
    return work.transport.pages(request, DiffPage.class, DiffPage::next).flatMap(page -> {
      List<Change> changes = new ArrayList<>();
      page.added.forEach(entry -> changes.add(work.change(feed, entry, Change.Kind.ADDED, page.trimmed)));
      page.updated.forEach(entry -> changes.add(work.change(feed, entry, Change.Kind.UPDATED, page.trimmed)));
      page.deleted.forEach(entry -> changes.add(work.change(feed, entry, Change.Kind.DELETED, page.trimmed)));
      return changes.stream().sorted(Comparator.comparing(Change::key, Json::compareAsBytes));
    });
  }

  /** Opens an ephemeral cursor. It needs only the read scope, and leaves nothing on the server. */
  public Cursor cursor(CursorToken from) {
    Reads work = pinned();
    return new BufferedCursor(new EphemeralLedger(work, new Feed(work.transport, from.feed()), from));
  }

  private Reads pinned() {
    return new Reads(transport.pinned());
  }

  private Change change(String feed, DiffEntry entry, Change.Kind kind, boolean trimmed) {
    if (!entry.omitted) {
      return new Change(entry.key, kind, entry.before, entry.after, entry.fields, trimmed);
    }
    // The page had no room for the two payloads.
    FeedRecord before = entry.before.withPayloadOf(record(feed, entry.before.offset()));
    FeedRecord after = entry.after.withPayloadOf(record(feed, entry.after.offset()));
    return new Change(entry.key, kind, before, after, Json.changedFields(before, after), trimmed);
  }

  /** Repeats a request for as long as the server is picking the rows, or inferring their types. */
  private Transport.Answer scanPage(Request request) {
    Transport.Answer answer = transport.send(request);
    while (answer.status() == HttpURLConnection.HTTP_ACCEPTED) {
      String next = transport.decode(answer, body -> Json.parse(body, ScanProgress.class)).next;
      answer = transport.send(request.query("after", next));
    }
    return answer;
  }

  private Stream<FeedRecord> list(Request request) {
    return transport.pages(request, RecordList.class, RecordList::next).flatMap(page -> page.records.stream());
  }

  private Fetched fetch(ReadRequest request) {
    return new Fetched(request, start(request, Duration.ZERO));
  }

  /** Starts to fetch the next page, if there is one. The first page fixes the end of the range. */
  private Supplier<Fetched> following(Fetched fetched) {
    ReadPage page = fetched.page.withoutRecords();
    return page.more() ? transport.ahead(() -> fetch(fetched.request.orElse("to", page.head()).startingAt(page.end()))) : null;
  }

  private BinaryPage start(ReadRequest request, Duration wait) {
    return transport.decode(Request.page(Feed.path(request.feed()), request, wait), body -> new BinaryPage(request.feed(), body));
  }
}
