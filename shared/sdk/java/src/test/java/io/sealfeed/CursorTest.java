package io.sealfeed;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The two kinds of cursor behave alike. It needs a server at SEALFEED_URL. */
class CursorTest {
  private final SealfeedClient client = SealfeedClient.builder().build();
  private final String name = UUID.randomUUID().toString();
  private final Feed feed = client.createFeed(name);

  private void commit(String... keys) {
    feed.append(Stream.of(keys).map(key -> FeedRecord.of(key, 1)).toList(), AppendOptions.SEALED);
  }

  private static List<Long> read(Cursor cursor, int limit) {
    return cursor.read(limit, Duration.ZERO).stream().map(FeedRecord::offset).toList();
  }

  @Test
  void durable() {
    exercise(client.subscription(name, name).cursor());
  }

  @Test
  void ephemeral() {
    exercise(client.reads().cursor(CursorToken.earliest(name)));
  }

  private void exercise(Cursor cursor) {
    assertFalse(cursor.hasMore());
    commit("a", "b", "c", "d", "e", "f");
    assertEquals(List.of(0L, 1L, 2L), read(cursor, 3));
    cursor.ack(0, 2, 4);
    assertEquals(new Cursor.State(3, 1, 3), cursor.state());
    assertEquals(List.of(true, false, true), LongStream.range(0, 3).mapToObj(cursor::isAcked).toList());
    assertEquals(List.of(3L, 5L), read(cursor, 10));

    cursor.rewind();
    List<FeedRecord> withoutB = cursor.read(10, 5, record -> record.key().equals("b"), Duration.ZERO);
    assertEquals(List.of("d"), withoutB.stream().map(FeedRecord::key).toList());
    cursor.ackThrough(3);
    assertEquals(5, cursor.state().acked());
    assertThrows(PositionAheadException.class, () -> cursor.ack(6));

    cursor.seek(CursorToken.offset(name, 4));
    assertEquals(List.of(4L, 5L), read(cursor, 10));
    CompletableFuture<List<FeedRecord>> waiting = CompletableFuture.supplyAsync(() -> cursor.read(10, Duration.ofMinutes(5)));
    cursor.ack(4);
    commit("g");
    assertEquals("g", waiting.join().get(0).key());
    cursor.close();
    assertThrows(IllegalStateException.class, cursor::hasMore);
  }

  @Test
  void onlyADurableCursorSavesPropertiesAndSeesAnothersSeek() {
    commit("a", "b", "c");
    Subscription sub = client.subscription(name, name);
    Cursor cursor = sub.cursor();
    read(cursor, 3);
    cursor.ackThrough(0, Map.of("batch", "7"));
    assertEquals(Map.of("batch", "7"), sub.cursor().properties());
    assertEquals(2, client.reads().read(sub.position(), ReadMode.RAW).records().size());
    sub.seek(CursorToken.start(name));
    assertThrows(PositionConflictException.class, () -> cursor.ackThrough(2, Map.of("batch", "8")));
    assertThrows(UnsupportedOperationException.class, client.reads().cursor(CursorToken.head(name))::properties);
  }

  @Test
  void anEphemeralCursorDoesNotWaitForCompactedOffsets() {
    commit("a", "b", "b", "c");
    feed.compact(CursorToken.head(name));
    Cursor cursor = client.reads().cursor(CursorToken.earliest(name));
    cursor.ack(read(cursor, 10).stream().mapToLong(Long::longValue).toArray());
    assertEquals(new Cursor.State(4, 4, 0), cursor.state());
  }

  @Test
  void anOffsetSetJoinsRangesInAnyOrder() {
    java.util.Random random = new java.util.Random(14);
    OffsetSet set = new OffsetSet();
    java.util.BitSet model = new java.util.BitSet();
    for (int i = 0; i < 500; i++) {
      int first = random.nextInt(300);
      int length = random.nextInt(6);
      set.add(first, first + length - 1);
      model.set(first, first + length);
      assertEquals(List.of((long) model.cardinality(), (long) model.nextClearBit(0)), List.of(set.size(), set.prefix()));
    }
  }
}
