package io.sealfeed;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Loads, schemas and reviews. It needs a server at SEALFEED_URL. */
class LoadTest {
  record Price(String sku, BigDecimal price) { }

  private final SealfeedClient client = SealfeedClient.builder().build();
  private final String name = UUID.randomUUID().toString();
  private final Feed feed = client.feed(name);

  private static List<Price> prices(String apple, String pear) {
    return List.of(new Price("apple", new BigDecimal(apple)), new Price("pear", new BigDecimal(pear)));
  }

  private List<String> attention() {
    return client.status().filter(item -> item.feed().equals(name)).map(Attention::kind).toList();
  }

  @Test
  void aLoadIsComparedAndChecked() {
    LoadResult first = feed.load(prices("1.20", "2.00"), new LoadOptions().key("sku").type("price", "decimal(8,2)"));
    assertEquals(Schema.Column.of("price", "decimal(8,2)"), first.schema().columns().get(1));
    assertNull(feed.load(prices("1.2", "2"), new LoadOptions()).commit());

    Schema schema = feed.schema(CursorToken.head(name)).orElseThrow();
    assertEquals(2, feed.setSchema(schema.withChecks(List.of(Schema.Check.of("min", "price", "0")))));
    assertThrows(InvalidRecordException.class, () -> feed.load(prices("1.30", "-2"), new LoadOptions()));
    assertEquals(List.of("refused"), attention());
    assertEquals(List.of(new FeedInfo.CheckCount("min", "price", 1)), feed.info().lastRefusal().counts());

    LoadResult partial = feed.load(prices("1.30", "-2"), new LoadOptions().rejects().maxRejected("1"));
    assertEquals(List.of(2), partial.rejects().get(0).lines());
    assertEquals(1, partial.changed());
    assertEquals(4, feed.dropSchema());
    assertTrue(feed.schema(CursorToken.head(name)).isEmpty());
  }

  @Test
  void aHeldLoadIsApprovedOrRejected() {
    feed.load(prices("1", "2"), new LoadOptions().key("sku"));
    feed.update(new FeedSettings().review(true));
    long good = feed.load(prices("1", "3"), new LoadOptions()).stream();
    long bad = feed.load(prices("9", "2"), new LoadOptions()).stream();
    assertEquals(List.of(good, bad), feed.heldLoads().map(StreamInfo::stream).toList());
    assertEquals(List.of("held", "held"), attention());
    assertEquals(List.of("pear"), client.reads().heldDiff(name, good, true).map(Change::key).toList());

    feed.stream(bad).reject();
    assertEquals(2, feed.stream(good).approve().commit());
    assertEquals(List.of(), attention());
  }
}
