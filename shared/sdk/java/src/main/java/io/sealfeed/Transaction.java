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

  private record Advance(String subscription, String id, String end, Map<String, String> properties) { }

  private final Transport transport;
  private final Map<String, StringJoiner> appends = new LinkedHashMap<>();
  private Advance advance;

  Transaction(Transport transport) {
    this.transport = transport.pinned();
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
    advance = new Advance(subscription.name(), subscription.knownId(), end.position(), properties);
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
    Iterator<Receipt> receipts = result.appends.iterator();
    List<Receipt> finished = new ArrayList<>();
    for (String feed : appends.keySet()) {
      Receipt receipt = receipts.next();
      transport.learnId(Feed.path(feed), receipt.feedId());
      finished.add(options.seal() ? new Feed(transport, feed).awaitCommit(receipt) : receipt);
    }
    return new Result(finished, result.subscription);
  }

  Transaction appendJson(String feed, List<String> records) {
    for (String record : records) {
      appends.computeIfAbsent(feed, this::startAppend).add(record);
    }
    return this;
  }

  private StringJoiner startAppend(String feed) {
    String id = transport.knownId(Feed.path(feed));
    String pin = id == null ? "" : ",\"id\":" + Json.write(id);
    return new StringJoiner(",", "{\"feed\":" + Json.write(feed) + pin + ",\"records\":[", "]}");
  }

  Set<String> feeds() {
    return appends.keySet();
  }
}
