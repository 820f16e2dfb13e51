package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** One entry of a feed. It is immutable. Appending a record that was read stores the same bytes, and so the same fingerprint. */
public final class FeedRecord {
  /** What a payload is. The order is that of the binary format. */
  public enum Form { TEXT, JSON, BINARY, TOMBSTONE, OMITTED }

  /** What the server adds. A number that the record does not have yet is -1. */
  record Stored(long offset, long commit, long stream, long seq, long micros, long size, String sha256) {
    static final Stored NOT_YET = new Stored(-1, -1, -1, -1, -1, -1, null);
  }

  static final long NO_VERSION = -1;
  private static final int MAX_KEY_BYTES = 1024;
  private static final int MAX_PAYLOAD_BYTES = 1 << 20;

  private final String key;
  private final long version;
  private final Form form;
  private final byte[] payload;
  private final Map<String, String> headers;
  private final String fingerprint;
  private final Stored stored;

  FeedRecord(String key, long version, Form form, byte[] payload, Map<String, String> headers, String fingerprint, Stored stored) {
    this.key = key;
    this.version = version;
    this.form = form;
    this.payload = payload;
    this.headers = headers;
    this.fingerprint = fingerprint;
    this.stored = stored;
  }

  /** Makes a record of anything that Jackson can write: a map, a JsonNode, a class of your own. The key may be null. */
  public static FeedRecord of(String key, Object value) {
    if (value instanceof byte[] bytes) {
      return create(key, Form.BINARY, bytes.clone());
    }
    if (value instanceof String text) {
      return create(key, Form.TEXT, Json.utf8(text));
    }
    return ofJson(key, Json.write(Objects.requireNonNull(value, "value")));
  }

  /** Makes a record of JSON text, which loses its white space and nothing else. */
  public static FeedRecord ofJson(String key, String json) {
    return create(key, Form.JSON, Json.utf8(json));
  }

  /** Makes a record that deletes a key. */
  public static FeedRecord tombstone(String key) {
    return create(Objects.requireNonNull(key, "a tombstone needs the key that it deletes"), Form.TOMBSTONE, new byte[0]);
  }

  private static FeedRecord create(String key, Form form, byte[] payload) {
    if (key != null && key.isEmpty()) {
      throw Problem.of("invalid_record", "the key is empty: use null for a record that has none");
    }
    if (key != null && Json.utf8(key).length > MAX_KEY_BYTES) {
      throw Problem.of("too_large", "the key has more than " + MAX_KEY_BYTES + " bytes");
    }
    if (payload.length > MAX_PAYLOAD_BYTES) {
      throw Problem.of("too_large", "the payload has " + payload.length + " bytes; the limit is 1 MiB");
    }
    return new FeedRecord(key, NO_VERSION, form, payload, Map.of(), null, Stored.NOT_YET);
  }

  /** Returns a copy with a version. Of a key's records, the one with the highest version wins. */
  public FeedRecord withVersion(long number) {
    if (number < 0) {
      throw Problem.of("invalid_record", "a version cannot be negative");
    }
    return new FeedRecord(key, number, form, payload, headers, fingerprint, stored);
  }

  public FeedRecord withHeaders(Map<String, String> replacement) {
    return new FeedRecord(key, version, form, payload, Map.copyOf(replacement), fingerprint, stored);
  }

  /** Returns a copy with a fingerprint of 1 to 64 bytes in hex, in place of the payload's SHA-256. */
  public FeedRecord withFingerprint(String hex) {
    if (!hex.matches("(\\p{XDigit}{2}){1,64}")) {
      throw Problem.of("invalid_record", "a fingerprint must be 1 to 64 bytes, in hex");
    }
    return new FeedRecord(key, version, form, payload, headers, hex, stored);
  }

  /** Returns the key, or null if the record has none. */
  public String key() {
    return key;
  }

  public long version() {
    return Math.max(version, 0);
  }

  public Form form() {
    return form;
  }

  public boolean tombstone() {
    return form == Form.TOMBSTONE;
  }

  /** Returns the bytes that are stored. */
  public byte[] payload() {
    return payload.clone();
  }

  /** Returns a payload of text, or the text of one in JSON. */
  public String text() {
    if (form != Form.TEXT && form != Form.JSON) {
      throw new IllegalStateException("the record has no text or JSON: its form is " + form);
    }
    return new String(payload, UTF_8);
  }

  /** Returns a payload of text or JSON as a tree, in which fractions are BigDecimals. */
  public JsonNode value() {
    return value(JsonNode.class);
  }

  /** Returns a payload of text or JSON as a class of your own. */
  public <T> T value(Class<T> type) {
    try {
      return Json.MAPPER.readValue(form == Form.TEXT ? Json.write(text()) : text(), type);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("the payload at offset " + offset() + " is not a " + type.getName(), e);
    }
  }

  public Map<String, String> headers() {
    return headers;
  }

  /** Returns the fingerprint in hex. Outside a diff, a record has one only if its producer gave it. */
  public Optional<String> fingerprint() {
    return Optional.ofNullable(fingerprint);
  }

  /** Returns the record's number in its feed, or -1 until its stream is sealed. */
  public long offset() {
    return stored.offset;
  }

  /** Returns the record's commit, or -1 until its stream is sealed. */
  public long commit() {
    return stored.commit;
  }

  public long stream() {
    return stored.stream;
  }

  public long seq() {
    return stored.seq;
  }

  /** Returns when the record was appended, or null if it has not been. */
  public Instant time() {
    return stored.micros < 0 ? null : Instant.EPOCH.plus(stored.micros, java.time.temporal.ChronoUnit.MICROS);
  }

  /** Returns the payload's size, even if the payload was left out. */
  public long size() {
    return stored.sha256 == null ? payload.length : stored.size;
  }

  /** Returns the payload's SHA-256 in hex, which comes with a read without payloads and from the calls for one record. */
  public Optional<String> sha256() {
    return Optional.ofNullable(stored.sha256);
  }

  boolean hasVersion() {
    return version != NO_VERSION;
  }

  /** Returns the payload without a copy. */
  byte[] sharedPayload() {
    return payload;
  }

  FeedRecord withPayloadOf(FeedRecord other) {
    return new FeedRecord(key, version, other.form, other.payload, headers, fingerprint, stored);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FeedRecord that && Objects.equals(key, that.key) && version() == that.version() && form == that.form
        && Arrays.equals(payload, that.payload) && headers.equals(that.headers) && Objects.equals(fingerprint, that.fingerprint)
        && offset() == that.offset();
  }

  @Override
  public int hashCode() {
    return Objects.hash(key, version(), offset(), Arrays.hashCode(payload));
  }

  @Override
  public String toString() {
    return "FeedRecord[offset=" + offset() + ", key=" + key + ", version=" + version() + ", " + form + " of " + size() + " bytes]";
  }
}
