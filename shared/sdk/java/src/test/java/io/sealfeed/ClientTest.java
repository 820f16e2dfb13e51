package io.sealfeed;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the shared scenarios do not cover. It needs a server at SEALFEED_URL. */
class ClientTest {
  record Order(BigDecimal unitPrice, Instant placed) { }

  private final SealfeedClient client = SealfeedClient.builder().build();
  private final String name = UUID.randomUUID().toString();
  private final Feed feed = client.createFeed(name);

  private static List<FeedRecord> numbered(int count) {
    return IntStream.range(0, count).mapToObj(n -> FeedRecord.of("k" + n, n)).toList();
  }

  @Test
  void eachErrorCodeHasItsClass() throws IOException {
    List<String> codes = Pattern.compile("Code = \"(\\w+)\"").matcher(Files.readString(Path.of("../../api/error.go")))
        .results().map(match -> match.group(1)).toList();
    assertFalse(codes.isEmpty());
    for (String code : codes) {
      assertEquals(code.replace("_", "") + "exception", Problem.of(code, "").getClass().getSimpleName().toLowerCase(Locale.ROOT));
    }
  }

  @Test
  void aClassOfYourOwnComesBackWithItsDigits() {
    Order order = new Order(new BigDecimal("12.50"), Instant.parse("2026-01-02T03:04:05Z"));
    feed.append(List.of(FeedRecord.of("a", order)), AppendOptions.SEALED);
    FeedRecord found = client.reads().latest(name, "a").orElseThrow();
    assertEquals("{\"unitPrice\":12.50,\"placed\":\"2026-01-02T03:04:05Z\"}", found.text());
    assertEquals(order, found.value(Order.class));
    FeedRecord read = client.reads().read(CursorToken.start(name), ReadMode.DEDUP).records().get(0);
    assertEquals(found, read);
    assertEquals(found.time(), read.time());
  }

  @Test
  void aScanGivesEveryPage() {
    for (char letter = 'a'; letter <= 'f'; letter++) {
      feed.append(List.of(FeedRecord.of("k" + letter, Map.of("a,b", String.valueOf(letter).repeat(1_000_000)))), AppendOptions.SEALED);
    }
    List<byte[]> pages = client.reads().scan(CursorToken.head(name), "k", List.of("a,b")).toList();
    assertTrue(pages.size() > 1);
    assertEquals(6, pages.stream().mapToInt(page -> page.length).sum() / 1_000_000);
  }

  @Test
  void datedLoadsMakeAHistory() {
    LocalDate day = LocalDate.of(2025, 3, 1);
    List<Map<String, String>> first = List.of(Map.of("sku", "a", "name", "at first"));
    feed.load(first, new LoadOptions().key("sku").asOf(day));
    feed.load(List.of(Map.of("sku", "a", "name", "later on")), new LoadOptions().asOf(day.plusDays(1)));
    assertTrue(feed.load(first, new LoadOptions().asOf(day)).skipped());
    byte[] page = client.reads().scanHistory(CursorToken.head(name), null, null).findFirst().orElseThrow();
    String text = new String(page, StandardCharsets.ISO_8859_1);
    assertTrue(text.contains("valid_to") && text.contains("at firstlater on"));
  }

  @Test
  void aFeedBecomesAnIcebergTable() {
    feed.load(List.of(Map.of("sku", "a")), new LoadOptions().key("sku"));
    assertEquals(3600, feed.update(new FeedSettings().iceberg(Duration.ofHours(1))).icebergSeconds());
    IcebergTable table = feed.refreshIceberg();
    assertEquals(1, table.snapshot());
    assertEquals(table, feed.iceberg());
  }

  @Test
  void aFractionIsNotCutToFitAWholeNumber() {
    assertThrows(IllegalArgumentException.class, () -> FeedRecord.ofJson("a", "12.50").value(Long.class));
    assertThrows(IllegalArgumentException.class, () -> FeedRecord.ofJson("a", "[12.50]").value(int[].class));
    assertEquals(12L, FeedRecord.ofJson("a", "12").value(Long.class));
  }

  @Test
  void whatCannotBeStoredIsRefused() {
    assertThrows(InvalidRequestException.class, () -> FeedRecord.of("a", "\ud800"));
    assertThrows(InvalidRecordException.class, () -> feed.append(List.of(FeedRecord.of("a", Double.NaN))));
    assertThrows(InvalidRecordException.class, () -> client.transaction().append(name, List.of(FeedRecord.ofJson("a", "1},{\"value\":2"))));
    assertThrows(InvalidCursorException.class, () -> feed.trim(CursorToken.commit("another", 0)));
    feed.append(numbered(1), AppendOptions.SEALED);
    List<FeedRecord> described = client.reads().read(ReadRequest.of(name).withoutPayloads()).records();
    assertEquals(1, described.get(0).size());
    assertThrows(InvalidRecordException.class, () -> feed.append(described));
  }

  @Test
  void anAppendOfSeveralBatchesSaysHowFarItCameAndCanBeRepeated() {
    List<FeedRecord> records = new ArrayList<>(numbered(10_002));
    records.set(10_001, FeedRecord.ofJson("bad", "{"));
    AppendOptions options = AppendOptions.SEALED.withIdempotencyKey("load");
    SealfeedException error = assertThrows(InvalidRecordException.class, () -> feed.append(records, options));
    assertEquals(List.of(10_000L, 10_001L), List.of(error.stored(), error.index().orElseThrow()));
    feed.append(numbered(10_002), options);
    assertEquals(10_002, client.reads().read(CursorToken.start(name), ReadMode.RAW).records().size());
  }

  @Test
  void aStreamThatIsNotSealedIsAborted() {
    long number;
    try (FeedStream stream = feed.openStream(Duration.ofHours(1), null)) {
      number = stream.number();
      stream.append(numbered(2));
      assertEquals(-1, client.reads().read(name, number, ReadMode.RAW).records().get(1).offset());
    }
    assertEquals(StreamInfo.State.ABORTED, feed.stream(number).info().state());
  }

  @Test
  void aProducerKeepsEachSendersOrder() {
    try (Producer producer = feed.producer(100, Duration.ofMillis(1))) {
      Stream.of("a", "b", "c")
          .map(key -> CompletableFuture.runAsync(() -> IntStream.range(0, 500).forEach(n -> producer.send(FeedRecord.of(key, n)))))
          .toList()
          .forEach(CompletableFuture::join);
    }
    feed.append(List.of(FeedRecord.of("end", 0)), AppendOptions.SEALED);
    Map<String, Integer> counts = new HashMap<>();
    client.reads().records(ReadRequest.of(name))
        .forEach(record -> assertEquals(counts.merge(record.key(), 1, Integer::sum) - 1, record.value().asInt()));
    assertEquals(Map.of("a", 500, "b", 500, "c", 500, "end", 1), counts);
  }

  @Test
  void aProducerStopsAtItsFirstFailure() {
    Producer producer = feed.producer(2, Duration.ofDays(1));
    numbered(3).forEach(producer::send);
    producer.send(FeedRecord.ofJson("bad", "{"));
    assertEquals(2, assertThrows(InvalidRecordException.class, producer::close).stored());
    assertThrows(InvalidRecordException.class, () -> producer.send(FeedRecord.of("later", 1)));
  }

  @Test
  void aRecordThatLingersIsSentAndFollowed() {
    try (Producer producer = feed.producer()) {
      producer.send(FeedRecord.of("a", 1));
      assertEquals("a", client.reads().follow(ReadRequest.of(name)).findFirst().orElseThrow().records().get(0).key());
    }
  }

  @Test
  void settingsAndPreviews() {
    FeedSettings.Retention retention = new FeedSettings.Retention(86_400, 5, 0, 0);
    assertEquals(retention, feed.update(new FeedSettings().retention(retention)).retention());
    feed.append(numbered(1), AppendOptions.SEALED);
    feed.fork(name + "-b", CursorToken.head(name)).append(List.of(FeedRecord.of("k0", 2)), AppendOptions.SEALED);
    assertEquals(List.of(1L), client.previewMerge(Merge.of(name, name + "-b")).map(entry -> entry.right().offset()).toList());
    assertEquals(List.of(1L), feed.log(CursorToken.start(name)).map(Commit::records).toList());
    assertTrue(client.feeds().anyMatch(info -> info.name().equals(name)));
  }

  @Test
  void processRetriesAndSplitsLargeOutput() {
    Feed out = client.createFeed(name + "-out");
    feed.append(numbered(4), AppendOptions.SEALED);
    List<String> calls = new ArrayList<>();
    Subscription.Processed done = client.subscription(name, name).process(record -> {
      calls.add(record.key());
      if (calls.size() == 1) {
        throw new IOException("only the first time");
      }
      return Collections.nCopies(2, FeedRecord.of(record.key(), "x".repeat(record.key().equals("k2") ? 2 << 20 : 900_000)));
    }, new ConsumeOptions().output(out.name()).deadLetter(name + ".dead").retries(1));
    assertEquals(new Subscription.Processed(4, 6, 1), done);
    assertEquals(List.of("k0", "k0", "k1", "k2", "k2", "k3"), calls);
    assertEquals(6, out.info().records());
  }
}
