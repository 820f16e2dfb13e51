package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;

/** Records in JSON. A payload is cut from the response as it is, since parsing and writing it again could change its fingerprint. */
final class RecordJson extends JsonDeserializer<FeedRecord> {
  /** Names the attribute that holds the bytes being parsed. */
  static final String SOURCE = "source";

  @Override
  public FeedRecord deserialize(JsonParser parser, DeserializationContext context) throws IOException {
    ObjectNode fields = Json.MAPPER.createObjectNode();
    FeedRecord.Form form = FeedRecord.Form.OMITTED;
    byte[] payload = new byte[0];
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      boolean isText = parser.nextToken() == JsonToken.VALUE_STRING;
      switch (name) {
        case "value" -> {
          form = isText ? FeedRecord.Form.TEXT : FeedRecord.Form.JSON;
          payload = isText ? parser.getText().getBytes(UTF_8) : Json.rawValue(parser, (byte[]) context.getAttribute(SOURCE));
        }
        case "value_base64" -> {
          form = FeedRecord.Form.BINARY;
          payload = parser.getBinaryValue();
        }
        case "tombstone" -> form = parser.getBooleanValue() ? FeedRecord.Form.TOMBSTONE : form;
        default -> fields.set(name, context.readTree(parser));
      }
    }
    Map<String, String> headers = new HashMap<>();
    fields.path("headers").properties().forEach(header -> headers.put(header.getKey(), header.getValue().asText()));
    long micros = fields.has("time") ? micros(Instant.parse(fields.get("time").asText())) : -1;
    FeedRecord.Stored stored = new FeedRecord.Stored(
        fields.path("offset").asLong(-1), fields.path("commit").asLong(-1), fields.path("stream").asLong(-1), fields.path("seq").asLong(-1),
        micros, fields.path("size").asLong(), fields.path("sha256").textValue());
    long version = fields.path("version").asLong(FeedRecord.NO_VERSION);
    return new FeedRecord(
        fields.path("key").textValue(), version, form, payload, Map.copyOf(headers), fields.path("fingerprint").textValue(), stored);
  }

  /** Returns what a producer sets of a record. */
  static String write(FeedRecord record) {
    StringJoiner json = new StringJoiner(",", "{", "}");
    if (record.key() != null) {
      json.add("\"key\":" + Json.write(record.key()));
    }
    if (record.hasVersion()) {
      json.add("\"version\":" + record.version());
    }
    json.add(switch (record.form()) {
      case TEXT -> "\"value\":" + Json.write(record.text());
      case JSON -> "\"value\":" + oneValue(record.text());
      case BINARY -> "\"value_base64\":" + Json.write(record.sharedPayload());
      case TOMBSTONE -> "\"tombstone\":true";
      case OMITTED -> throw Problem.of("invalid_record", "a record that was read without its payload cannot be appended");
    });
    if (!record.headers().isEmpty()) {
      json.add("\"headers\":" + Json.write(record.headers()));
    }
    record.fingerprint().ifPresent(hex -> json.add("\"fingerprint\":" + Json.write(hex)));
    return json.toString();
  }

  /** Checks JSON text before it is put inside more JSON, where a stray bracket would change what the request means. */
  private static String oneValue(String json) {
    try (JsonParser parser = Json.MAPPER.createParser(json)) {
      if (parser.nextToken() == null || parser.skipChildren().nextToken() != null) {
        throw Problem.of("invalid_record", "the payload is not one JSON value");
      }
      return json;
    } catch (IOException e) {
      throw Problem.of("invalid_record", "the payload is not valid JSON: " + e.getMessage());
    }
  }

  private static long micros(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
  }
}
