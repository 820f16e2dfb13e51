package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;

/** Reads a page in the binary form that docs/api.md lays out. */
final class BinaryPage {
  static final String TYPE = "application/vnd.sealfeed.page.v1";
  static final int HAS_FINGERPRINT = 1 << 3;
  static final int HAS_HEADERS = 1 << 4;
  private static final int HAS_DIGEST = 1 << 5;
  private static final int FORM_MASK = 0b111;
  private static final FeedRecord.Form[] FORMS = FeedRecord.Form.values();

  private final byte[] body;
  private final ReadPage withoutRecords;
  private int at;

  /** Reads all but the records. That is enough to ask for the next page, which the server can then work on meanwhile. */
  BinaryPage(String feed, byte[] body) throws IOException {
    this.body = body;
    int length = body.length - Integer.BYTES;
    CRC32C checksum = new CRC32C();
    checksum.update(body, 0, Math.max(length, 0));
    if (length <= 0 || (int) checksum.getValue() != ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN).getInt(length)) {
      throw new IOException("the page's checksum is wrong");
    }
    withoutRecords = new ReadPage(List.of(), new CursorToken(feed, text()), number(), number(), body[at++] != 0);
  }

  ReadPage withoutRecords() {
    return withoutRecords;
  }

  /** Reads the records. It may be called once. */
  ReadPage finish() {
    int count = (int) number();
    List<FeedRecord> records = new ArrayList<>(count);
    long[] numbers = new long[5]; // Each is written as its step from the record before.
    for (int i = 0; i < count; i++) {
      for (int j = 0; j < numbers.length; j++) {
        long zigzag = number();
        numbers[j] += (zigzag >>> 1) ^ -(zigzag & 1);
      }
      records.add(record(numbers));
    }
    ReadPage page = withoutRecords;
    return new ReadPage(Collections.unmodifiableList(records), page.end(), page.commit(), page.head(), page.more());
  }

  private FeedRecord record(long[] numbers) {
    int flags = body[at++];
    String key = text();
    long version = number();
    byte[] payload = bytes();
    String fingerprint = (flags & HAS_FINGERPRINT) == 0 ? null : HexFormat.of().formatHex(bytes());
    Map<String, String> headers = (flags & HAS_HEADERS) == 0 ? Map.of() : headers();
    long size = (flags & HAS_DIGEST) == 0 ? -1 : number();
    String sha256 = (flags & HAS_DIGEST) == 0 ? null : HexFormat.of().formatHex(bytes());
    FeedRecord.Stored stored = new FeedRecord.Stored(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], size, sha256);
    boolean keyed = !key.isEmpty();
    return new FeedRecord(
        keyed ? key : null, keyed ? version : FeedRecord.NO_VERSION, FORMS[flags & FORM_MASK], payload, headers, fingerprint, stored);
  }

  private Map<String, String> headers() {
    Map<String, String> headers = new HashMap<>();
    for (long left = number(); left > 0; left--) {
      headers.put(text(), text());
    }
    return Map.copyOf(headers);
  }

  private long number() {
    long number = 0;
    for (int shift = 0; true; shift += 7) {
      byte next = body[at++];
      number |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return number;
      }
    }
  }

  private byte[] bytes() {
    int length = (int) number();
    at += length;
    return Arrays.copyOfRange(body, at - length, at);
  }

  private String text() {
    int length = (int) number();
    at += length;
    return new String(body, at - length, length, UTF_8);
  }
}
