package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** One call to the server, however many tries it takes. */
final class Request {
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,127}");
  private static final Duration MAX_WAIT = Duration.ofSeconds(20);

  final String method;
  final String path;
  final Map<String, String> query = new TreeMap<>();
  final Map<String, String> headers = new HashMap<>();
  byte[] body = new byte[0];
  /** How long the server may park the request. */
  Duration wait = Duration.ZERO;
  /** Whether the request must not be repeated if it may have taken effect. */
  boolean once;

  /** The path of the feed or the subscription whose id the request takes, or null. */
  String about;

  Request(String method, String path) {
    this.method = method;
    this.path = path;
    this.about = Pins.owner(path);
  }

  static Request get(String path) {
    return new Request("GET", path);
  }

  static Request post(String path) {
    return new Request("POST", path);
  }

  static Request delete(String path) {
    return new Request("DELETE", path);
  }

  /** Asks for a page of a feed or a subscription, and at the head waits for a commit. */
  static Request page(String path, ReadRequest read, Duration wait) {
    if (wait.isNegative()) {
      throw Problem.invalidRequest("the wait cannot be negative");
    }
    Request request = get(path + (wait.isZero() ? "/records" : "/poll"));
    request.wait = wait.compareTo(MAX_WAIT) < 0 ? wait : MAX_WAIT;
    request.query.putAll(read.query());
    request.headers.put("Accept", BinaryPage.TYPE);
    return request.query("wait", wait.isZero() ? null : request.wait.toMillis());
  }

  /** Refuses a name that is not valid, before one such as ".." can reach another resource. */
  static String checkName(String kind, String name) {
    if (!NAME.matcher(name).matches()) {
      throw Problem.invalidRequest(
          Json.write(name) + " is not a valid " + kind + " name: use 1 to 128 of A-Z a-z 0-9 . _ -, starting with a letter or digit");
    }
    return name;
  }

  /** Sets a parameter, unless the value is null. */
  Request query(String name, Object value) {
    if (value != null) {
      query.put(name, value.toString());
    }
    return this;
  }

  Request body(byte[] bytes, String type) {
    body = bytes;
    headers.put("Content-Type", type);
    return this;
  }

  /** Sends an object as JSON, without its null members. */
  Request json(Object value) {
    return body(Json.body(value), "application/json");
  }

  Request idempotencyKey(String key) {
    if (key.isBlank() || !key.matches("[ -~]+")) {
      throw Problem.invalidRequest("the idempotency key must be printable ASCII, and not empty");
    }
    headers.put("Idempotency-Key", key);
    return this;
  }

  Request atMostOnce(boolean unsafeToRepeat) {
    once = unsafeToRepeat;
    return this;
  }

  String target(String id) {
    StringJoiner joined = new StringJoiner("&", "?", "").setEmptyValue("");
    Map<String, String> all = new TreeMap<>(query);
    if (id != null) {
      all.put("id", id);
    }
    all.forEach((name, value) -> joined.add(name + "=" + URLEncoder.encode(new String(Json.utf8(value), UTF_8), UTF_8)));
    return path + joined;
  }
}
