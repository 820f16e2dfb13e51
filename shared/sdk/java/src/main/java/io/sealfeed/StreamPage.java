package io.sealfeed;

import java.util.List;

/** The records of one stream, in seq order. Unless the stream is sealed they have no offsets. */
public record StreamPage(List<FeedRecord> records, StreamInfo.State state) { }
