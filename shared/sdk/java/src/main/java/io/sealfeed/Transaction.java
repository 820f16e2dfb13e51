package io.sealfeed;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * Appends to up to 8 feeds and advances a subscription: all, or nothing. After a {@link PositionConflictException} or a
 * {@link LeaseLostException} the page is no longer this caller's to commit, so read again.
 */
public final class Transaction {
  /** Has a receipt for each feed that was given records, in order. The subscription is null unless it was advanced. */
  public record Result(List<Receipt> appends, SubscriptionInfo subscription) { }

  private record Advance(String subscription, String end, Map<String, String> properties) { }

  private final Transport transport;
  private final Map<String, StringJoiner> appends = new LinkedHashMap<>();
  private Advance advance;

  Transaction(Transport transport) {
    this.transport = transport;
  }

  public Transaction append(String feed, Collection<FeedRecord> records) {
    return appendJson(feed, records.stream().map(RecordJson::write).toList());
  }

  /** Moves a subscription to the end of one of its pages, provided that it is still where the page began. */
  public Transaction advance(Subscription subscription, CursorToken end) {
    return advance(subscription, end, Map.of());
  }

  /** Also saves properties with the position. */
  public Transaction advance(Subscription subscription, CursorToken end, Map<String, String> properties) {
    advance = new Advance(subscription.name(), end.position(), properties);
    return this;
  }

  public Result commit() {
    return commit(AppendOptions.DEFAULT);
  }

  public Result commit(AppendOptions options) {
    if (options.expectSeq() != null) {
      throw Problem.invalidRequest("only an append to an explicit stream can expect a seq");
    }
    String body = appends.values().stream().map(StringJoiner::toString).collect(Collectors.joining(",", "{\"appends\":[", "]"))
        + (advance == null ? "" : ",\"advance\":" + Json.write(advance)) + "}";
    Request request = Request.post("/v1/transactions").query("seal", options.seal() ? true : null).idempotencyKey(options.keyOrRandom());
    Result result = transport.call(request.body(Json.utf8(body), "application/json"), Result.class);
    if (!options.seal()) {
      return result;
    }
    Iterator<Receipt> receipts = result.appends.iterator();
    List<Receipt> sealed = new ArrayList<>();
    appends.keySet().forEach(feed -> sealed.add(new Feed(transport, feed).awaitCommit(receipts.next())));
    return new Result(sealed, result.subscription);
  }

  Transaction appendJson(String feed, List<String> records) {
    for (String record : records) {
      appends.computeIfAbsent(feed, name -> new StringJoiner(",", "{\"feed\":" + Json.write(name) + ",\"records\":[", "]}")).add(record);
    }
    return this;
  }

  Set<String> feeds() {
    return appends.keySet();
  }
}
