package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;

/**
 * One call of {@link Subscription#process}.
 *
 * <p>A transaction can only advance to the end of a page. So where just the start of a page can be committed (the rest has
 * failed, or its output is too large), that start is read again as a shorter page. Outcomes are kept by offset, so the
 * transform is not called again. A page of nothing but failures is held back until a later record succeeds or the head is
 * reached: a broken transform must not empty the feed into dead letters.
 */
final class Processor {
  private static final int MAX_FAILURES_IN_A_ROW = 100;
  private static final int MAX_STEP_BYTES = Batch.MAX_BYTES - (64 << 10); // The rest is for the cursor and the names.
  private static final int MAX_HEADER_BYTES = 16 << 10;
  private static final int MAX_ERROR_BYTES = 1024;

  /** A record's output as JSON, or with a failure its dead letter. */
  private record Outcome(List<String> records, long bytes, Exception failure) {
    static Outcome of(List<FeedRecord> records, Exception failure) {
      List<String> json = records.stream().map(RecordJson::write).toList();
      return new Outcome(json, json.stream().mapToLong(record -> Json.utf8(record).length + 1).sum(), failure);
    }
  }

  private final Transport transport;
  private final Subscription subscription;
  private final ConsumerLoop loop;
  private final Subscription.Transform transform;
  private final ConsumeOptions options;

  private final Map<Long, Outcome> outcomes = new HashMap<>();
  private final Deque<ReadPage> held = new ArrayDeque<>();
  private final Map<String, Long> unsealed = new HashMap<>(); // the last stream that was appended to, by feed
  private final SubscriptionInfo source;
  private boolean proven; // Some record has succeeded.
  private int limit;
  private Subscription.Processed total = new Subscription.Processed(0, 0, 0);

  Processor(Transport transport, Subscription subscription, ConsumerLoop loop, Subscription.Transform transform, ConsumeOptions options) {
    this.transport = transport;
    this.subscription = subscription;
    this.loop = loop;
    this.transform = transform;
    this.options = options;
    this.limit = options.pageSize;
    if (options.deletes == Deletes.PASS && options.output == null) {
      throw Problem.invalidRequest("Deletes.PASS needs an output to copy the tombstones to");
    }
    this.source = subscription.info();
  }

  Subscription.Processed run() {
    if (options.deadLetter != null) {
      createDeadLetterFeed();
    }
    try {
      loop.run(this::step, this::startOver);
    } catch (ProcessException stopped) {
      unsealed.forEach(this::seal);
      throw stopped;
    }
    unsealed.forEach(this::seal);
    return total;
  }

  private void createDeadLetterFeed() {
    if (options.deadLetter.equals(subscription.feed()) || options.deadLetter.equals(options.output)) {
      throw Problem.invalidRequest("the dead letters need a feed of their own, not the input or the output");
    }
    try {
      transport.send(new Request("PUT", Feed.path(options.deadLetter)));
    } catch (ForbiddenException notAdmin) {
      // A token that may only append is enough if the feed exists.
    }
  }

  private void startOver() {
    limit = options.pageSize;
    outcomes.clear();
    held.clear();
  }

  private ReadPage step(Duration wait) {
    ReadPage page = loop.poll(held.isEmpty() ? null : held.getLast().end(), limit, wait);
    int count = committable(page);
    if (count < page.records().size()) {
      limit = count;
      return page;
    }
    limit = options.pageSize;
    boolean succeeded = page.records().stream().anyMatch(record -> failureOf(record) == null && !bypasses(record));
    proven |= succeeded;
    if (loop.moves(page)) {
      held.add(page);
    }
    List<FeedRecord> failures = heldFailures();
    if (!failures.isEmpty() && !succeeded && page.more()) {
      return page;
    }
    long failed = failures.size() + total.deadLetters();
    if (!failures.isEmpty() && failed > 1 && !proven) {
      String why = failed + " records have failed and none has succeeded, so the fault is probably not in them; ";
      throw new ProcessException(why, failures.get(0), failureOf(failures.get(0)));
    }
    while (!held.isEmpty()) {
      commit(held.remove());
    }
    return page;
  }

  private Exception failureOf(FeedRecord record) {
    return outcomes.get(record.offset()).failure;
  }

  private List<FeedRecord> heldFailures() {
    return held.stream().flatMap(page -> page.records().stream()).filter(record -> failureOf(record) != null).toList();
  }

  /** Reports a tombstone that the transform is not given, and that so says nothing of whether the transform works. */
  private boolean bypasses(FeedRecord record) {
    return record.tombstone() && options.deletes != Deletes.TRANSFORM;
  }

  /** Handles a page's records, and returns how many of them can go in one transaction. */
  private int committable(ReadPage page) {
    int failures = heldFailures().size();
    int throughSuccess = 0;
    long records = 0;
    long bytes = 0;
    for (int i = 0; i < page.records().size(); i++) {
      FeedRecord record = page.records().get(i);
      Outcome outcome = outcomes.computeIfAbsent(record.offset(), offset -> handle(record));
      records += outcome.records.size();
      bytes += outcome.bytes;
      if (i > 0 && (records > Batch.MAX_RECORDS || bytes > MAX_STEP_BYTES)) {
        return throughSuccess > 0 ? throughSuccess : i;
      }
      if (bypasses(record) && failures > 0) {
        continue;
      }
      if (outcome.failure == null) {
        failures = 0;
        throughSuccess = i + 1;
        continue;
      }
      failures++;
      boolean broken = failures >= MAX_FAILURES_IN_A_ROW;
      if (broken || record.tombstone() || options.deadLetter == null) {
        if (throughSuccess > 0) {
          return throughSuccess;
        }
        String prefix = broken ? failures + " records in a row have failed, so the fault is probably not in them; " : "";
        throw new ProcessException(prefix, record, outcome.failure);
      }
    }
    return throughSuccess > 0 && page.more() ? throughSuccess : page.records().size();
  }

  private Outcome handle(FeedRecord record) {
    if (bypasses(record)) {
      return Outcome.of(options.deletes == Deletes.PASS ? List.of(record) : List.of(), null);
    }
    for (int attempt = 0; true; attempt++) {
      loop.checkLease();
      Outcome outcome;
      try {
        outcome = Outcome.of(transform.apply(record).stream().map(output -> versioned(output, record)).toList(), null);
        if (outcome.records.size() > Batch.MAX_RECORDS || outcome.bytes > MAX_STEP_BYTES) {
          throw Problem.of("too_large", "the output of one record is more than a transaction holds: 10,000 records and 4 MiB");
        }
      } catch (FatalException | CancellationException stop) {
        throw stop;
      } catch (Exception failure) {
        if (failure instanceof InterruptedException || Thread.currentThread().isInterrupted()) {
          throw Backoff.interrupted();
        }
        if (attempt == options.retries) {
          return Outcome.of(options.deadLetter == null ? List.of() : List.of(letter(record, failure)), failure);
        }
        Backoff.sleep(Backoff.millis(attempt));
        continue;
      }
      if (options.output == null && !outcome.records.isEmpty()) {
        throw Problem.invalidRequest("the transform returned records, but there is no output for them");
      }
      return outcome;
    }
  }

  /** Gives an output the version of its input, if it has that key and no version. Otherwise a late input would win. */
  private static FeedRecord versioned(FeedRecord output, FeedRecord input) {
    boolean inherits = !output.hasVersion() && input.version() != 0 && Objects.equals(output.key(), input.key());
    return inherits ? output.withVersion(input.version()) : output;
  }

  private FeedRecord letter(FeedRecord record, Exception failure) {
    Map<String, String> headers = new HashMap<>(record.headers());
    headers.put("sealfeed-feed", subscription.feed());
    headers.put("sealfeed-subscription", subscription.name());
    headers.put("sealfeed-feed-id", source.feedId());
    headers.put("sealfeed-subscription-id", source.id());
    headers.put("sealfeed-offset", Long.toString(record.offset()));
    headers.put("sealfeed-error", "");
    int used = headers.entrySet().stream().mapToInt(header -> (header.getKey() + header.getValue()).getBytes(UTF_8).length).sum();
    ByteBuffer cause = ByteBuffer.allocate(Math.max(Math.min(MAX_HEADER_BYTES - used, MAX_ERROR_BYTES), 0));
    UTF_8.newEncoder().encode(java.nio.CharBuffer.wrap(failure.toString()), cause, true); // It stops at the last character that fits.
    headers.put("sealfeed-error", new String(cause.array(), 0, cause.position(), UTF_8));
    return record.withHeaders(headers);
  }

  private void commit(ReadPage page) {
    List<String> outputs = new ArrayList<>();
    List<String> letters = new ArrayList<>();
    for (FeedRecord record : page.records()) {
      Outcome outcome = outcomes.remove(record.offset());
      (outcome.failure == null ? outputs : letters).addAll(outcome.records);
    }
    if (options.output == null && options.deadLetter == null) {
      subscription.advance(page.end()); // Unlike a transaction, this works beside single acknowledgements.
    } else {
      Transaction transaction = new Transaction(transport).appendJson(options.output, outputs).appendJson(options.deadLetter, letters);
      Iterator<Receipt> receipts = transaction.advance(subscription, page.end()).commit().appends().iterator();
      transaction.feeds().forEach(feed -> unsealed.put(feed, receipts.next().stream()));
    }
    total = new Subscription.Processed(
        total.records() + page.records().size(), total.outputs() + outputs.size(), total.deadLetters() + letters.size());
  }

  /** Makes all that was appended to a feed readable. Sealing an auto stream seals the earlier ones first. */
  private void seal(String feed, long stream) {
    try {
      new Feed(transport, feed).stream(stream).seal();
    } catch (StreamTruncatedException gone) {
      // It was sealed long ago.
    }
  }
}
