package io.sealfeed;

import java.net.HttpURLConnection;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.StreamSupport;

/** Puts rows in a stream that is opened as a snapshot, and has the server load them. */
final class Loader {
  private Loader() { }

  /** The transport must be pinned. */
  static LoadResult load(Transport transport, String feedPath, Iterable<?> rows, LoadOptions options) {
    String path = feedPath + "/streams/" + open(transport, feedPath, options);
    try {
      Iterator<FeedRecord> records = StreamSupport.stream(rows.spliterator(), false).map(row -> FeedRecord.of(null, row)).iterator();
      if (records.hasNext()) {
        Batch.append(transport, path, () -> records, AppendOptions.DEFAULT.withExpectSeq(0));
      }
      Request request = Request.post(path + "/load").json(options.named());
      Transport.Answer answer = Backoff.until(() -> transport.send(request), now -> now.status() != HttpURLConnection.HTTP_ACCEPTED);
      return transport.decode(answer, body -> Json.parse(body, LoadResult.class));
    } finally {
      abort(transport, path);
    }
  }

  private static long open(Transport transport, String feedPath, LoadOptions options) {
    Request request = Request.post(feedPath + "/streams").json(Map.of("snapshot", true))
        .idempotencyKey(AppendOptions.DEFAULT.keyOrRandom());
    try {
      return transport.call(request, StreamInfo.class).stream();
    } catch (FeedNotFoundException missing) {
      if (!options.mayCreateFeed()) {
        throw missing;
      }
      transport.send(new Request("PUT", feedPath).json(Map.of("keyed", true)));
      return transport.call(request, StreamInfo.class).stream();
    }
  }

  private static void abort(Transport transport, String path) {
    try {
      transport.send(Request.delete(path));
    } catch (SealfeedException ignored) {
      // The stream ends by itself in a day, and the load's own outcome matters more.
    }
  }
}
