package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Sends requests, with their retries. */
final class Transport implements AutoCloseable {
  private static final Duration CALL_TIMEOUT = Duration.ofMinutes(2); // Resolving the largest range takes a while.
  private static final Duration POLL_MARGIN = Duration.ofSeconds(5);
  private static final long MAX_RETRY_AFTER_MILLIS = 60_000;
  private static final int COMPRESS_ABOVE = 2 << 10;

  /** A response that has been read whole and unpacked. */
  record Answer(int status, HttpHeaders headers, byte[] body) { }

  /** Reads a body. */
  interface Decoder<T> {
    T decode(byte[] body) throws IOException;
  }

  private final String url;
  private final String token;
  private final int retries;
  private final boolean loopback; // There, bytes cost less than compressing them.
  private final HttpClient http;
  private final ExecutorService background;
  private final Pins pins; // null unless it is for one piece of work

  Transport(String url, String token, int retries, HttpClient http) {
    if (!url.matches("https?://[^/?#\\s]+[^?#\\s]*") || URI.create(url).getHost() == null) {
      throw new IllegalArgumentException(Json.write(url) + " is not a server's URL, such as http://127.0.0.1:7480");
    }
    if (!token.matches("[ -~]*")) {
      throw new IllegalArgumentException("the token has a line break or another character that cannot be sent");
    }
    this.url = url.replaceFirst("/+$", "");
    this.token = token;
    this.retries = retries;
    this.background = Executors.newCachedThreadPool(Transport::daemon);
    this.pins = null;
    this.loopback = Set.of("localhost", "127.0.0.1", "[::1]").contains(URI.create(url).getHost());
    this.http = http != null ? http : HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .connectTimeout(Duration.ofSeconds(10))
        .executor(Runnable::run) // Nothing here blocks, and handing each buffer to another thread slows a read.
        .build();
  }

  private Transport(Transport shared) {
    this.url = shared.url;
    this.token = shared.token;
    this.retries = shared.retries;
    this.loopback = shared.loopback;
    this.http = shared.http;
    this.background = shared.background;
    this.pins = new Pins();
  }

  /** Returns a transport for one piece of work, in which each name keeps to what first answers to it. */
  Transport pinned() {
    return pins != null ? this : new Transport(this);
  }

  /** Returns a new such transport, in which the feed or the subscription at a path has that id. */
  Transport pinnedTo(String path, String id) {
    Transport transport = new Transport(this);
    transport.learnId(path, id);
    return transport;
  }

  String knownId(String path) {
    return pins == null ? null : pins.known(path);
  }

  void learnId(String path, String id) {
    if (pins != null) {
      pins.learn(path, id);
    }
  }

  static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "sealfeed");
    thread.setDaemon(true);
    return thread;
  }

  @Override
  public void close() {
    background.shutdownNow();
  }

  <T> T call(Request request, Class<T> type) {
    return decode(request, body -> Json.parse(body, type));
  }

  <T> T decode(Request request, Decoder<T> decoder) {
    return decode(send(request), decoder);
  }

  <T> T decode(Answer answer, Decoder<T> decoder) {
    byte[] body = answer.body();
    try {
      return decoder.decode(body);
    } catch (IOException e) {
      throw because(Problem.of("route_not_found", "the answer from " + url + " is not Sealfeed's: " + excerpt(body)), e);
    }
  }

  /** Returns the pages of a list that takes {@code after} and gives {@code next}. They are fetched as the stream is used. */
  <P> Stream<P> pages(Request request, Class<P> type, Function<P, String> next) {
    Transport work = pinned();
    return Paging.stream(() -> work.call(request, type),
        page -> next.apply(page) == null ? null : () -> work.call(request.query("after", next.apply(page)), type));
  }

  /** Starts a step in the background, and returns what waits for its result. */
  <T> Supplier<T> ahead(Supplier<T> step) {
    checkOpen();
    Future<T> future = background.submit(step::get);
    return () -> {
      try {
        return future.get();
      } catch (InterruptedException e) {
        future.cancel(true);
        throw Backoff.interrupted();
      } catch (ExecutionException e) {
        throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e.getCause());
      }
    };
  }

  /** Returns a successful response. Failures that may pass are retried with backoff. */
  Answer send(Request request) {
    HttpRequest prepared = prepare(request);
    for (int attempt = 0; true; attempt++) {
      checkOpen();
      SealfeedException error;
      boolean repeat;
      long pause = 0;
      try {
        HttpResponse<byte[]> response = exchange(prepared);
        boolean packed = response.headers().firstValue("Content-Encoding").orElse("").equals("gzip");
        byte[] body = packed ? new GZIPInputStream(new ByteArrayInputStream(response.body())).readAllBytes() : response.body();
        if (response.statusCode() / 100 == 2) {
          learnId(request.about, response.headers().firstValue(Pins.HEADER).orElse(null));
          return new Answer(response.statusCode(), response.headers(), body);
        }
        error = problem(response, body).toException();
        repeat = error.mayPass() && !request.once; // Even a throttled request may have taken effect.
        pause = retryAfterMillis(response);
      } catch (IOException e) {
        error = because(Problem.of("unavailable", request.method + " " + url + request.path + ": " + e), e);
        boolean neverSent = e instanceof ConnectException || e instanceof HttpConnectTimeoutException;
        repeat = (neverSent || !request.once) && !isUntrusted(e);
      }
      if (!repeat || attempt >= retries) {
        throw error;
      }
      Backoff.sleep(Math.max(Backoff.millis(attempt), pause));
    }
  }

  private HttpResponse<byte[]> exchange(HttpRequest request) throws IOException {
    try {
      return http.send(request, info -> new TimedBody(request.timeout().orElseThrow()));
    } catch (InterruptedException e) {
      throw Backoff.interrupted();
    }
  }

  private HttpRequest prepare(Request request) {
    HttpRequest.Builder builder = HttpRequest.newBuilder(URI.create(url + request.target(knownId(request.about))))
        .timeout(request.wait.isZero() ? CALL_TIMEOUT : request.wait.plus(POLL_MARGIN));
    request.headers.forEach(builder::header);
    if (!token.isEmpty()) {
      builder.header("Authorization", "Bearer " + token);
    }
    if (!loopback) {
      builder.header("Accept-Encoding", "gzip");
    }
    byte[] body = request.body;
    if (body.length > (loopback ? Batch.MAX_BYTES : COMPRESS_ABOVE)) {
      body = gzip(body);
      builder.header("Content-Encoding", "gzip");
      if ("application/json".equals(request.headers.get("Content-Type"))) {
        builder.setHeader("Content-Type", "application/octet-stream"); // API Gateway would mangle it as text.
      }
    }
    if (body.length > Batch.MAX_BYTES) {
      throw Problem.of("too_large", "the request has " + body.length + " bytes once compressed; the limit is 4 MiB");
    }
    return builder.method(request.method, HttpRequest.BodyPublishers.ofByteArray(body)).build();
  }

  private void checkOpen() {
    if (background.isShutdown()) {
      throw new IllegalStateException("the client is closed");
    }
  }

  private static byte[] gzip(byte[] body) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream(body.length / 4);
    try (OutputStream out = new GZIPOutputStream(packed)) {
      out.write(body);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return packed.toByteArray();
  }

  /** Returns the problem that a response stands for. One from a gateway has no code, and gets the nearest. */
  private static Problem problem(HttpResponse<byte[]> response, byte[] body) throws IOException {
    int status = response.statusCode();
    String requestId = response.headers().firstValue("Request-Id").orElse(null);
    if (response.headers().firstValue("Content-Type").orElse("").startsWith("application/problem+json")) {
      Problem sent = Json.parse(body, Problem.class);
      if (sent.code() != null) {
        return new Problem(sent.code(), sent.detail(), status, sent.index(), sent.floor(), sent.firstStream(), requestId);
      }
    }
    String code = switch (status) {
      case 401 -> "unauthorized";
      case 403 -> "forbidden";
      case 404 -> "route_not_found";
      case 408 -> "unavailable";
      case 413 -> "too_large";
      case 429 -> "throttled";
      default -> status >= 500 ? "unavailable" : status >= 400 ? "invalid_request" : "route_not_found";
    };
    String detail = "HTTP " + status + " from something other than Sealfeed, such as a gateway: " + excerpt(body);
    return new Problem(code, detail, status, null, 0, 0, requestId);
  }

  private static long retryAfterMillis(HttpResponse<byte[]> response) {
    String header = response.headers().firstValue("Retry-After").orElse("0");
    try {
      Duration pause = header.matches("\\d{1,9}")
          ? Duration.ofSeconds(Long.parseLong(header))
          : Duration.between(Instant.now(), ZonedDateTime.parse(header, DateTimeFormatter.RFC_1123_DATE_TIME));
      return Math.min(pause.toMillis(), MAX_RETRY_AFTER_MILLIS);
    } catch (DateTimeParseException e) {
      return 0;
    }
  }

  /** Reports an untrusted certificate, which waiting will not cure. */
  private static boolean isUntrusted(Throwable error) {
    return error != null && (error instanceof CertificateException || isUntrusted(error.getCause()));
  }

  private static String excerpt(byte[] body) {
    return Json.write(new String(body, 0, Math.min(body.length, 200), UTF_8).strip());
  }

  private static SealfeedException because(SealfeedException error, Exception cause) {
    error.initCause(cause);
    return error;
  }
}
