package io.sealfeed;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The read position of a cursor, and the records that have been fetched but not yet read. */
final class BufferedCursor implements Cursor {
  private static final Duration POLL_WAIT = Duration.ofSeconds(20);

  private final Ledger ledger;
  private final Deque<FeedRecord> buffer = new ArrayDeque<>();
  private CursorToken end; // just after the buffer
  private long next;
  private long moves; // Counts changes of end, so that a fetch can tell that it was overtaken.
  private boolean closed;

  BufferedCursor(Ledger ledger) {
    this.ledger = ledger;
    rewind();
  }

  @Override
  public List<FeedRecord> read(int limit, long endOffset, Predicate<FeedRecord> skip, Duration wait) {
    if (limit < 1) {
      throw Problem.invalidRequest("a read's limit must be at least 1");
    }
    List<FeedRecord> records = new ArrayList<>();
    fillUntil(wait, atHead -> {
      if (!atHead && buffer.size() < limit && (buffer.isEmpty() || buffer.getLast().offset() + 1 < endOffset)) {
        return false; // Nothing is taken before a fetch that may fail.
      }
      while (!buffer.isEmpty() && records.size() < limit && buffer.peek().offset() < endOffset) {
        FeedRecord record = buffer.remove();
        next = record.offset() + 1;
        if (!ledger.known().contains(record.offset()) && !skip.test(record)) {
          records.add(record);
        }
      }
      return !records.isEmpty() || !buffer.isEmpty() || next >= endOffset;
    });
    return records;
  }

  @Override
  public boolean hasMore() {
    return fillUntil(Duration.ZERO, atHead -> {
      while (!buffer.isEmpty() && ledger.known().contains(buffer.peek().offset())) {
        buffer.remove();
      }
      return !buffer.isEmpty();
    });
  }

  /** Fetches pages until done, which is told whether the head is reached, or until the wait at the head is over. */
  private boolean fillUntil(Duration wait, Predicate<Boolean> done) {
    long started = System.nanoTime();
    boolean atHead = false;
    while (true) {
      CursorToken from;
      long movesBefore;
      synchronized (this) {
        checkOpen();
        if (done.test(atHead)) {
          return true;
        }
        from = end;
        movesBefore = moves;
      }
      Duration left = wait.minusNanos(System.nanoTime() - started);
      if (atHead && left.compareTo(Duration.ofMillis(1)) < 0) {
        return false;
      }
      atHead = fetch(from, movesBefore, atHead ? Collections.min(List.of(left, POLL_WAIT)) : Duration.ZERO);
    }
  }

  /** Adds a page to the buffer, unless a seek or another read came first. It reports whether that reached the head. */
  private boolean fetch(CursorToken from, long movesBefore, Duration wait) {
    ReadPage page = null;
    SealfeedException failure = null;
    try {
      page = ledger.page(from, wait);
    } catch (SealfeedException e) {
      failure = e;
    }
    synchronized (this) {
      if (moves != movesBefore) {
        return false;
      }
      if (failure != null) {
        throw failure;
      }
      ledger.fetched(page);
      buffer.addAll(page.records());
      end = page.end();
      moves++;
      return !page.more();
    }
  }

  @Override
  public synchronized void rewind() {
    checkOpen();
    ReadPage page = ledger.start();
    buffer.clear();
    buffer.addAll(page.records());
    end = page.end();
    next = ledger.known().prefix();
    moves++;
  }

  @Override
  public synchronized void seek(CursorToken to) {
    checkOpen();
    ledger.seek(to);
    rewind();
  }

  @Override
  public synchronized void ack(long... offsets) {
    checkOpen();
    if (offsets.length > 0) {
      ledger.ack(OffsetSet.of(offsets), end);
    }
  }

  @Override
  public synchronized void ackThrough(long offset, Map<String, String> properties) {
    checkOpen();
    OffsetSet.check(offset);
    if (properties.isEmpty()) {
      ledger.ack(new OffsetSet().add(Math.min(ledger.known().prefix(), offset), offset), end);
    } else {
      ledger.save(offset, properties, end);
    }
  }

  @Override
  public synchronized boolean isAcked(long offset) {
    checkOpen();
    return ledger.isAcked(OffsetSet.check(offset));
  }

  @Override
  public synchronized State state() {
    checkOpen();
    return ledger.state(next);
  }

  @Override
  public synchronized Map<String, String> properties() {
    checkOpen();
    return ledger.properties();
  }

  @Override
  public synchronized void close() {
    closed = true;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the cursor is closed");
    }
  }
}
