import io.sealfeed.AppendOptions;
import io.sealfeed.Feed;
import io.sealfeed.FeedRecord;
import io.sealfeed.ReadMode;
import io.sealfeed.ReadPage;
import io.sealfeed.SealfeedClient;
import io.sealfeed.Subscription;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;

/** A first program. It needs a server at SEALFEED_URL. */
public class Orders {
  public record Order(BigDecimal total) { }

  public static void main(String[] arguments) {
    try (var client = SealfeedClient.builder().build()) {
      Feed orders = client.createFeed("orders");
      orders.append(List.of(FeedRecord.of("a", new Order(new BigDecimal("12.50")))), AppendOptions.SEALED);

      Subscription sub = client.subscription("etl", "orders");
      ReadPage page = sub.poll(ReadMode.RAW, Duration.ofSeconds(5));
      for (FeedRecord record : page.records()) {
        System.out.println(record.offset() + " " + record.key() + " " + record.value(Order.class));
      }
      sub.advance(page.end());
    }
  }
}
