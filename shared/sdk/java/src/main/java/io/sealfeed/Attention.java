package io.sealfeed;

import java.time.Instant;

/** Something that a person should look at. Its kind is such as {@code late}, {@code refused} or {@code held}. The last two may be null. */
public record Attention(String feed, String kind, Instant since, String detail, Long stream, String subscription) { }
