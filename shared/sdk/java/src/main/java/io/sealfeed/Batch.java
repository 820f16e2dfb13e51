package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.Objects;
import java.util.TreeMap;

/** The body of one append, in the binary form that docs/api.md lays out. */
final class Batch {
  static final String TYPE = "application/vnd.sealfeed.records.v1";
  static final int MAX_RECORDS = 10_000;
  static final int MAX_BYTES = 4 << 20;
  private static final int HAS_VERSION = 1 << 5;

  private final int maxRecords;
  private byte[] body = new byte[4096];
  private int size;
  private int count;

  Batch(int maxRecords) {
    this.maxRecords = Math.min(maxRecords, MAX_RECORDS);
  }

  /** Adds a record, and reports whether there was room. The first always has room. */
  boolean add(FeedRecord record) {
    if (count == maxRecords) {
      return false;
    }
    int before = size;
    boolean added = false;
    try {
      write(record);
      added = count == 0 || size <= MAX_BYTES;
    } finally {
      size = added ? size : before;
    }
    count += added ? 1 : 0;
    return added;
  }

  int count() {
    return count;
  }

  Receipt send(Transport transport, String path, String key, boolean seal, Long expectSeq) {
    Request request = Request.post(path + "/records").query("seal", seal ? true : null).query("expect_seq", expectSeq);
    Receipt receipt = transport.call(request.body(Arrays.copyOf(body, size), TYPE).idempotencyKey(key), Receipt.class);
    if (receipt.count() != count) {
      throw Problem.of("route_not_found", "the answer is not Sealfeed's: it is no receipt for these records");
    }
    return receipt;
  }

  /** Appends to a feed or a stream, a batch at a time, and returns the last receipt with the count of all. */
  static Receipt append(Transport transport, String path, Iterable<FeedRecord> records, AppendOptions options) {
    Iterator<FeedRecord> rest = records.iterator();
    if (!rest.hasNext()) {
      throw Problem.invalidRequest("an append needs at least one record");
    }
    String key = options.keyOrRandom();
    Receipt all = new Receipt(-1, 0, 0, true, null, null);
    FeedRecord next = Objects.requireNonNull(rest.next(), "a record is null");
    try {
      for (int n = 0; next != null; n++) {
        Batch batch = new Batch(MAX_RECORDS);
        while (next != null && batch.add(next)) {
          next = rest.hasNext() ? Objects.requireNonNull(rest.next(), "a record is null") : null;
        }
        Long expectSeq = options.expectSeq() == null ? null : options.expectSeq() + all.count();
        Receipt last = batch.send(transport, path, n == 0 ? key : key + "/" + n, options.seal() && next == null, expectSeq);
        long firstSeq = last.stream() == all.stream() ? all.firstSeq() : last.firstSeq();
        boolean duplicate = all.duplicate() && last.duplicate();
        all = new Receipt(last.stream(), firstSeq, all.count() + last.count(), duplicate, last.commit(), last.feedId());
      }
    } catch (SealfeedException e) {
      throw e.afterStoring(all.count());
    }
    return all;
  }

  private void write(FeedRecord record) {
    number(record.form().ordinal()
        | (record.fingerprint().isPresent() ? BinaryPage.HAS_FINGERPRINT : 0)
        | (record.headers().isEmpty() ? 0 : BinaryPage.HAS_HEADERS)
        | (record.hasVersion() ? HAS_VERSION : 0));
    bytes(record.key() == null ? new byte[0] : record.key().getBytes(UTF_8));
    if (record.hasVersion()) {
      number(record.version() << 1); // Zigzag, of a number that is not negative.
    }
    bytes(record.sharedPayload());
    record.fingerprint().ifPresent(hex -> bytes(HexFormat.of().parseHex(hex)));
    if (!record.headers().isEmpty()) {
      number(record.headers().size());
      new TreeMap<>(record.headers()).forEach((name, value) -> {
        bytes(Json.utf8(name));
        bytes(Json.utf8(value));
      });
    }
  }

  private void number(long number) {
    reserve(10);
    long rest = number;
    for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
      body[size++] = (byte) (rest | 0x80);
    }
    body[size++] = (byte) rest;
  }

  private void bytes(byte[] bytes) {
    number(bytes.length);
    reserve(bytes.length);
    System.arraycopy(bytes, 0, body, size, bytes.length);
    size += bytes.length;
  }

  private void reserve(int bytes) {
    if (size + bytes > body.length) {
      body = Arrays.copyOf(body, Math.max(2 * body.length, size + bytes));
    }
  }
}
