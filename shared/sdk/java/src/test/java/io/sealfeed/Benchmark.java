package io.sealfeed;

import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** Measures the Java client against the server at SEALFEED_URL, on the work that shared/sdk/benchmark gives the Go client. */
final class Benchmark {
  private static final int ROUNDS = 5;
  private static final String ORDER = """
      {"customer":%d,"status":"paid","total":%d.%02d,"day":"2026-03-%02d","city":"Lisbon","note":"leave at the door"}""";

  private Benchmark() { }

  public static void main(String[] arguments) {
    List<FeedRecord> records = LongStream.range(0, Long.parseLong(arguments[0]))
        .mapToObj(i -> FeedRecord.ofJson("order-" + i, ORDER.formatted(i * 7919 % 5_000_000, i % 500, i % 100, 1 + i % 28)))
        .toList();
    double[] appends = new double[ROUNDS];
    double[] reads = new double[ROUNDS];
    try (SealfeedClient client = SealfeedClient.builder().build()) {
      for (int round = 0; round < ROUNDS; round++) {
        Feed feed = client.createFeed("java");
        appends[round] = rate(records.size(), () -> produce(feed, records));
        reads[round] = rate(records.size(), () -> {
          if (client.reads().records(ReadRequest.of("java")).filter(record -> record.offset() >= 0).count() != records.size()) {
            throw new IllegalStateException("the feed does not have each record once");
          }
        });
        feed.delete();
      }
    }
    report("append", appends);
    report("read", reads);
  }

  /** Returns once all the records are readable. */
  private static void produce(Feed feed, List<FeedRecord> records) {
    try (Producer producer = feed.producer()) {
      records.subList(1, records.size()).forEach(producer::send);
    }
    feed.append(records.subList(0, 1), AppendOptions.SEALED);
  }

  private static double rate(int count, Runnable work) {
    long started = System.nanoTime();
    work.run();
    return count * 1e9 / (System.nanoTime() - started);
  }

  private static void report(String name, double[] rates) {
    double median = Arrays.stream(rates).sorted().toArray()[ROUNDS / 2];
    System.out.printf("java    %-14s%12.0f records/s  (median; first round %.0f)%n", name, median, rates[0]);
  }
}
