package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Does the steps of shared/sdk/scenarios with the Java client: a line of JSON in, a line out. */
final class ScenarioRunner {
  private final SealfeedClient client;
  private final JsonNode step;
  private final String name;

  private ScenarioRunner(SealfeedClient client, JsonNode step) {
    this.client = client;
    this.step = step;
    this.name = text("feed");
  }

  public static void main(String[] arguments) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    SealfeedClient client = null;
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      JsonNode step = Json.MAPPER.readTree(line);
      Object result = Map.of();
      try {
        if (step.get("op").asText().equals("connect")) {
          SealfeedClient.Builder builder = SealfeedClient.builder().url(step.get("url").asText()).token(step.get("token").asText());
          client = builder.retries(step.get("retries").asInt()).build();
        } else {
          result = new ScenarioRunner(client, step).onFeed();
        }
      } catch (SealfeedException | FatalException | ProcessException e) {
        String code = e.getClass().getSimpleName().replace("Exception", "").replaceAll("(?<=.)(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
        long floor = e instanceof CommitTruncatedException truncated ? truncated.floor() : 0;
        result = Map.of("error", code, "floor", floor, "detail", e.getMessage());
      }
      System.out.write(Json.body(result));
      System.out.println();
    }
  }

  private Object onFeed() {
    Feed feed = client.feed(name);
    FeedStream stream = feed.stream(step.path("stream").asLong());
    Reads reads = client.reads();
    return switch (text("op")) {
      case "create" -> client.createFeed(name).info();
      case "info" -> feed.info();
      case "delete" -> done(feed::delete);
      case "append" -> step.has("stream") ? stream.append(records(step)) : feed.append(records(step), appendOptions());
      case "open" -> Map.of("stream", feed.openStream().number());
      case "produce" -> done(() -> {
        try (Producer producer = step.has("stream") ? stream.producer() : feed.producer()) {
          records(step).forEach(producer::send);
        }
      });
      case "seal" -> stream.seal(null, step.has("if_head") ? step.get("if_head").asLong() : null,
          Json.MAPPER.convertValue(step.get("source"), Source.class),
          Json.MAPPER.convertValue(step.get("if_erasures"), Long.class), text("as_of"));
      case "abort" -> done(step.has("force") ? stream::forceAbort : stream::abort);
      case "read" -> show(step.has("stream") ? reads.readStream(stream.number(), request()).records() : reads.read(request()).records());
      case "copy" -> client.feed(text("into")).append(reads.records(request()).toList(), AppendOptions.SEALED);
      case "latest" -> show(reads.latest(position("at", "head"), text("key")).stream().toList());
      case "history" -> show(reads.history(name, text("key")).toList());
      case "table" -> show(reads.table(position("at", "head"), text("prefix")).toList());
      case "diff" -> Map.of("changes", reads.diff(position("from"), position("to"), text("prefix"), true).map(this::show).toList());
      case "fork" -> feed.fork(text("into"), position("at")).info();
      case "merge" -> client.merge(merge());
      case "revert" -> feed.revert(revert());
      case "trim" -> step.path("force").asBoolean() ? feed.forceTrim(position("to")) : feed.trim(position("to"));
      case "pinned_info" -> feed.withId(text("key")).info();
      case "source" -> client.source(text("key"));
      case "report_point" -> {
        SourceState last = client.source(text("key"));
        yield client.reportSource(text("key"), new SourceState(last.revision() + 1, last.name(), last.activity(), last.feeds(),
            text("as_of"), false, null, null, last.problems(), 0, 0, 0, null));
      }
      case "seal_pending" -> {
        feed.sealPending();
        yield Map.of();
      }
      case "compact" -> feed.compact(position("to"));
      case "erase" -> feed.erase(new Erase(keys(), step.path("key_too").asBoolean(), step.path("dry_run").asBoolean()));
      case "allow" -> feed.allow(keys());
      case "suppressed" -> Map.of("suppressed", feed.suppressed(keys()));
      case "erasure" -> feed.erasure(text("key"));
      case "erasures" -> Map.of("listed", feed.erasures().count());
      case "clone" -> cloneInto(feed, client.feed(text("into")).restore("r"));
      case "abort_restore" -> done(feed.restore("r")::abort);
      default -> onSubscription(client.subscription(text("subscription"), name));
    };
  }

  private List<String> keys() {
    return List.of(Json.MAPPER.convertValue(step.get("keys"), String[].class));
  }

  private static FeedInfo cloneInto(Feed feed, Restore restore) {
    try (Snapshot snapshot = feed.snapshot(null)) {
      restore.begin(snapshot.info().feed());
      feed.ledger().forEach(restore::addLedgerEntry);
      snapshot.segments().forEach(restore::addSegment);
      Map<String, String> all = Map.of("segments", "0-127", "position", feed.head().cursor());
      restore.addSubscription(Json.MAPPER.valueToTree(Map.of("name", "cloned", "segments", List.of(all))));
      return restore.finish(snapshot.info().lineage(), null);
    }
  }

  private Object onSubscription(Subscription sub) {
    ConsumeOptions options = new ConsumeOptions().pageSize(step.get("page_size").asInt()).retries(0);
    switch (text("op")) {
      case "poll":
        ReadRequest request = request().pageSize(step.path("limit").asInt(1000)).member(text("member")).segments(text("segments"));
        ReadPage page = sub.poll(request, Duration.ofMillis(step.path("wait_ms").asLong()));
        return show(page.records()).put("end", page.end().position()).put("more", page.more());
      case "describe":
        return sub.info();
      case "advance":
        return sub.advance(position("end"));
      case "ack":
        return sub.ack(Json.MAPPER.convertValue(step.get("offsets"), long[].class));
      case "seek":
        return sub.seek(position("to"));
      case "join":
        return sub.join(text("member"), Duration.ofMinutes(1));
      case "unsubscribe":
        return done(sub::delete);
      case "set_push":
        return sub.setPush(pushSettings(step.get("push")));
      case "push":
        return sub.push();
      case "delete_push":
        return done(sub::deletePush);
      case "redrive":
        return sub.redrive();
      case "transact":
        Transaction transaction = client.transaction().advance(sub, position("end"));
        step.get("appends").forEach(part -> transaction.append(part.get("feed").asText(), records(part)));
        return transaction.commit(appendOptions());
      case "consume":
        List<FeedRecord> seen = new ArrayList<>();
        sub.consume(seen::addAll, options.group());
        return show(seen);
      case "process":
        Optional.ofNullable(text("dead_letter")).ifPresent(options::deadLetter);
        Optional.ofNullable(text("deletes")).ifPresent(name -> options.deletes(name.equals("pass") ? Deletes.PASS : Deletes.SKIP));
        return sub.process(ScenarioRunner::copyGoodRecord, (step.has("group") ? options.group() : options).output(text("output")));
      default:
        throw new UnsupportedOperationException(text("op"));
    }
  }

  private static List<FeedRecord> copyGoodRecord(FeedRecord record) throws IOException {
    if (record.key().equals("fatal")) {
      throw new FatalException("the database is down", null);
    }
    if (record.key().startsWith("bad")) {
      throw new IOException(record.key() + " is bad");
    }
    if (record.key() != null && record.key().startsWith("bare")) {
      return List.of(FeedRecord.ofJson(record.key(), record.text()));
    }
    return List.of(record);
  }

  private static List<FeedRecord> records(JsonNode holder) {
    List<FeedRecord> records = new ArrayList<>();
    for (JsonNode given : holder.get("records")) {
      String key = given.path("key").textValue();
      Object value = given.has("value_base64") ? Base64.getDecoder().decode(given.get("value_base64").asText()) : given.get("value");
      FeedRecord record = value == null ? FeedRecord.tombstone(key) : FeedRecord.of(key, value);
      Map<String, String> headers = new HashMap<>();
      given.path("headers").properties().forEach(header -> headers.put(header.getKey(), header.getValue().asText()));
      records.add((given.has("version") ? record.withVersion(given.get("version").asLong()) : record).withHeaders(headers));
    }
    return records;
  }

  private static ObjectNode show(List<FeedRecord> records) {
    ObjectNode result = Json.MAPPER.createObjectNode();
    ArrayNode shown = result.putArray("records");
    for (FeedRecord record : records) {
      shown.addObject().put("key", record.key()).put("version", record.version()).put("offset", record.offset())
          .put("payload", record.payload()).put("tombstone", record.tombstone()).putPOJO("headers", record.headers());
    }
    return result;
  }

  private ObjectNode show(Change change) {
    return Json.MAPPER.createObjectNode().put("key", change.key()).putPOJO("fields", change.fields())
        .put("before", change.change() == Change.Kind.ADDED ? null : new String(change.before().payload(), UTF_8))
        .put("after", change.change() == Change.Kind.DELETED ? null : new String(change.after().payload(), UTF_8));
  }

  private static Object done(Runnable action) {
    action.run();
    return Map.of();
  }

  private ReadRequest request() {
    ReadRequest request = step.has("from") ? ReadRequest.from(position("from")) : ReadRequest.of(name);
    ReadMode mode = ReadMode.valueOf(step.path("mode").asText("RAW"));
    return request.to(position("to")).since(position("since")).mode(mode).pageSize(step.get("page_size").asInt());
  }

  private Merge merge() {
    Merge merge = Merge.of(name, text("right"))
        .onConflict(Merge.OnConflict.valueOf(step.path("on_conflict").asText("fail").toUpperCase(Locale.ROOT)));
    return step.has("force") ? merge.forced() : merge;
  }

  private Revert revert() {
    Revert revert = step.has("to") ? Revert.to(position("to")) : Revert.commit(step.get("commit").asLong());
    return step.has("force") ? revert.forced() : revert;
  }

  private static PushSettings pushSettings(JsonNode given) {
    PushSettings settings = PushSettings.to(URI.create(given.get("url").asText()));
    if (given.has("dead_letter")) {
      settings.deadLetter(given.get("dead_letter").asText()).mode(ReadMode.valueOf(given.get("mode").asText()))
          .maxRecords(given.get("max_records").asInt()).maxAttempts(given.get("max_attempts").asInt())
          .retryAfter(Duration.ofMillis(given.get("retry_ms").asLong()));
    }
    return given.has("rotate_secret") ? settings.rotateSecret() : settings;
  }

  private AppendOptions appendOptions() {
    return (step.has("seal") ? AppendOptions.SEALED : AppendOptions.DEFAULT).withIdempotencyKey(text("key"));
  }

  private CursorToken position(String argument) {
    return step.has(argument) ? new CursorToken(name, text(argument)) : null;
  }

  private CursorToken position(String argument, String fallback) {
    return new CursorToken(name, step.path(argument).asText(fallback));
  }

  private String text(String argument) {
    return step.path(argument).textValue();
  }
}
