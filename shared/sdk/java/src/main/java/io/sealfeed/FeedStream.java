package io.sealfeed;

import java.time.Duration;

/**
 * One of a feed's streams. What is appended to an explicit one becomes visible as one commit when it is sealed.
 * Closing the handle without having called {@link #seal()} aborts the stream.
 */
public final class FeedStream implements AutoCloseable {
  private record Seal(String message, Long ifHead, Source source, Long ifErasures, String asOf) { }

  private final Transport transport;
  private final String path;
  private final long number;
  private volatile boolean finished;

  FeedStream(Transport transport, String feedPath, long number) {
    this.transport = transport.pinned();
    this.path = feedPath + "/streams/" + number;
    this.number = number;
  }

  public long number() {
    return number;
  }

  public StreamInfo info() {
    return transport.call(Request.get(path), StreamInfo.class);
  }

  public Receipt append(Iterable<FeedRecord> records) {
    return append(records, AppendOptions.DEFAULT);
  }

  public Receipt append(Iterable<FeedRecord> records, AppendOptions options) {
    return Batch.append(transport, path, records, options);
  }

  /** Starts a producer that sends only full batches, since a stream takes 1,000 appends. Close it, then seal the stream. */
  public Producer producer() {
    return new Producer(transport, path, Batch.MAX_RECORDS, Duration.ofDays(365), true);
  }

  /** Publishes the stream, and waits until its commit is readable. An empty stream makes no commit. */
  public StreamInfo seal() {
    return seal(null, null);
  }

  /** Publishes the stream with a message, or aborts it unless {@code ifHead} is the feed's head. Either may be null. */
  public StreamInfo seal(String message, Long ifHead) {
    return seal(message, ifHead, null);
  }

  /** Also stores a connector's source, in the same write. */
  public StreamInfo seal(String message, Long ifHead, Source source) {
    return seal(message, ifHead, source, null);
  }

  /** Also aborts the stream unless {@code ifErasures} is still the feed's count of erasures, as when a loader began. */
  public StreamInfo seal(String message, Long ifHead, Source source, Long ifErasures) {
    return seal(message, ifHead, source, ifErasures, null);
  }

  /**
   * Also gives the commit a business date: the text of a {@link java.time.LocalDate} or an {@link java.time.Instant}.
   * A new date makes a commit even of an empty stream.
   */
  public StreamInfo seal(String message, Long ifHead, Source source, Long ifErasures, String asOf) {
    return publish(Request.post(path + "/seal").json(new Seal(message, ifHead, source, ifErasures, asOf)));
  }

  /** Publishes a held load. If the feed has had a commit since, it is dropped, with a {@link HeadMovedException}. */
  public StreamInfo approve() {
    return publish(Request.post(path + "/approve"));
  }

  /** Drops a held load. */
  public void reject() {
    transport.send(Request.post(path + "/reject"));
    finished = true;
  }

  private StreamInfo publish(Request request) {
    StreamInfo state = transport.call(request, StreamInfo.class);
    finished = true;
    try {
      return state.state() == StreamInfo.State.SEALED ? state : awaitSeal();
    } catch (StreamAbortedException aborted) {
      transport.send(request); // Only the seal's own answer says why, such as that the head has moved.
      throw aborted;
    }
  }

  /** Discards an open explicit stream. */
  public void abort() {
    transport.send(Request.delete(path));
    finished = true;
  }

  /** Discards any stream that cannot be sealed, with its acknowledged records. It needs the admin scope. */
  public void forceAbort() {
    transport.send(Request.delete(path).query("force", true));
    finished = true;
  }

  @Override
  public void close() {
    if (!finished) {
      abort();
    }
  }

  StreamInfo awaitSeal() {
    StreamInfo state = Backoff.until(this::info, now -> now.state() == StreamInfo.State.SEALED || now.state() == StreamInfo.State.ABORTED);
    if (state.state() == StreamInfo.State.ABORTED) {
      throw Problem.of("stream_aborted", "stream " + number + " was aborted: nothing of it was published");
    }
    return state;
  }
}
