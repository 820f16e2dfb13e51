package io.sealfeed;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/** A feed that is being put together. Nothing shows it until it is finished. {@code sealfeed restore} is built on this. */
public final class Restore {
  /**
   * How far a restore has come.
   *
   * @param stored the first and last offsets of the ranges whose segments have arrived
   */
  public record Info(String feedId, boolean finished, List<List<Long>> stored) { }

  private record Finish(JsonNode lineage, String relative) { }

  private final Transport transport;
  private final String path;

  Restore(Transport transport, String path) {
    this.transport = transport;
    this.path = path;
  }

  /** Opens the restore with the {@code feed} of a snapshot, or finds how far it has come. */
  public Info begin(JsonNode feed) {
    return transport.call(new Request("PUT", path).json(feed), Info.class);
  }

  /** Sends an erasure or an allowance of the feed, from before or after its backup. They go before the segments. */
  public void addLedgerEntry(JsonNode entry) {
    transport.send(Request.post(path + "/ledger").json(entry));
  }

  public void addSegment(byte[] segment) {
    transport.send(Request.post(path + "/segments").body(segment, "application/vnd.sealfeed.segment"));
  }

  /** Sends a {@code SubscriptionImage} of the OpenAPI file. */
  public void addSubscription(JsonNode subscription) {
    transport.send(Request.post(path + "/subscriptions").json(subscription));
  }

  /** Makes the feed appear. The relative is a feed that it is related to by forks. Either argument may be null. */
  public FeedInfo finish(JsonNode lineage, String relative) {
    return transport.call(Request.post(path + "/finish").json(new Finish(lineage, relative)), FeedInfo.class);
  }

  public void abort() {
    transport.send(Request.delete(path));
  }
}
