package io.sealfeed;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** JSON that keeps every digit, and every byte of a payload. */
final class Json {
  static final ObjectMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
          .streamReadConstraints(StreamReadConstraints.builder().maxNumberLength(1 << 20).maxNameLength(1 << 20).build())
          .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS) // The server then refuses it, and no number turns into text.
          .build())
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
      .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT) // It would read 12.50 into an int as 12.
      .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
      .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
      .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
      .addModule(new JavaTimeModule())
      .build();

  /** For the API's own bodies. Users' values keep the names that their classes give them. */
  private static final ObjectMapper API = MAPPER.copy()
      .setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
      .setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL)
      .registerModule(new SimpleModule().addDeserializer(FeedRecord.class, new RecordJson()));

  private Json() { }

  static String write(Object value) {
    try {
      return MAPPER.writeValueAsString(value);
    } catch (JsonProcessingException e) {
      throw Problem.of("invalid_record", "the value cannot be written as JSON: " + e.getOriginalMessage());
    }
  }

  static byte[] body(Object value) {
    try {
      return utf8(API.writeValueAsString(value));
    } catch (JsonProcessingException e) {
      throw Problem.invalidRequest("the request cannot be written as JSON: " + e.getOriginalMessage());
    }
  }

  static <T> T parse(byte[] body, Class<T> type) throws IOException {
    return API.readerFor(type).withAttribute(RecordJson.SOURCE, body).readValue(body);
  }

  /** Encodes text. {@link String#getBytes} alone would turn half a surrogate pair into a question mark. */
  static byte[] utf8(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        if (!Character.isSupplementaryCodePoint(text.codePointAt(i))) {
          throw Problem.invalidRequest("the text is not valid Unicode: it has half a surrogate pair at index " + i);
        }
        i++;
      }
    }
    return text.getBytes(UTF_8);
  }

  /** Returns the text of the value that the parser is at, and moves past it. */
  static byte[] rawValue(JsonParser parser, byte[] source) throws IOException {
    int start = (int) parser.currentTokenLocation().getByteOffset();
    if (parser.currentToken().isScalarValue() && parser.currentToken() != JsonToken.VALUE_STRING) {
      return Arrays.copyOfRange(source, start, start + parser.getTextLength());
    }
    parser.skipChildren().finishToken();
    return Arrays.copyOfRange(source, start, (int) parser.currentLocation().getByteOffset());
  }

  /** Returns the names of the members whose text differs, or null unless both payloads are JSON objects. */
  static List<String> changedFields(FeedRecord before, FeedRecord after) {
    Map<String, byte[]> was = members(before);
    Map<String, byte[]> is = members(after);
    if (was == null || is == null) {
      return null;
    }
    return Stream.concat(was.keySet().stream(), is.keySet().stream())
        .distinct()
        .filter(name -> !Arrays.equals(was.get(name), is.get(name)))
        .sorted(Json::compareAsBytes)
        .toList();
  }

  /** Orders text as the server does. */
  static int compareAsBytes(String a, String b) {
    return Arrays.compareUnsigned(a.getBytes(UTF_8), b.getBytes(UTF_8));
  }

  private static Map<String, byte[]> members(FeedRecord record) {
    byte[] payload = record.payload();
    if (record.form() != FeedRecord.Form.JSON || payload[0] != '{') {
      return null;
    }
    Map<String, byte[]> members = new HashMap<>();
    try (JsonParser parser = MAPPER.createParser(payload)) {
      parser.nextToken();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        members.put(name, rawValue(parser, payload));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return members;
  }
}
