package io.sealfeed;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;

/**
 * Gathers records into batches, and appends them in order in the background. Threads may share it.
 *
 * <p>The first append that fails for good stops it, so that no record is stored ahead of an earlier one. From then on
 * every method throws that failure, whose {@link SealfeedException#stored()} says how many records are durable.
 */
public final class Producer implements AutoCloseable {
  private static final int QUEUED_BATCHES = 2;

  private record Queued(Batch batch, long dueNanos) { }

  private final Transport transport;
  private final String path;
  private final int batchRecords;
  private final Duration linger;
  private final boolean explicit;

  private final Object lock = new Object();
  private final Deque<Queued> queue = new ArrayDeque<>();
  private long taken;
  private long stored;
  private long flushThrough;
  private boolean closed;
  private RuntimeException failure;

  Producer(Transport transport, String path, int batchRecords, Duration linger, boolean explicit) {
    if (batchRecords < 1 || linger.isNegative()) {
      throw new IllegalArgumentException("a batch needs room for a record, and the linger cannot be negative");
    }
    this.transport = transport.pinned();
    this.path = path;
    this.batchRecords = batchRecords;
    this.linger = linger;
    this.explicit = explicit;
    Transport.daemon(this::run).start();
  }

  /** Adds a record to the next batch, and blocks only while the producer is full. It is durable after the next flush or close. */
  public void send(FeedRecord record) {
    synchronized (lock) {
      while (true) {
        checkFailure();
        if (closed) {
          throw new IllegalStateException("the producer is closed");
        }
        if (!queue.isEmpty() && queue.getLast().batch.add(record)) {
          break;
        }
        if (queue.size() < QUEUED_BATCHES) {
          Batch batch = new Batch(batchRecords);
          batch.add(record);
          queue.add(new Queued(batch, System.nanoTime() + linger.toNanos()));
          lock.notifyAll();
          break;
        }
        await(Long.MAX_VALUE);
      }
      taken++;
      if (queue.getLast().batch.count() == batchRecords) {
        lock.notifyAll();
      }
    }
  }

  /** Waits until every record sent so far is durable. */
  public void flush() {
    synchronized (lock) {
      long target = taken;
      flushThrough = target;
      lock.notifyAll();
      while (failure == null && stored < target) {
        await(Long.MAX_VALUE);
      }
      checkFailure();
    }
  }

  /** Flushes the producer, and ends it. */
  @Override
  public void close() {
    synchronized (lock) {
      closed = true;
      flush();
    }
  }

  /** Sends one batch at a time, which is what keeps the order. The next fills meanwhile. */
  private void run() {
    Long expectSeq = null;
    try {
      for (Batch batch = next(); batch != null; batch = next()) {
        Receipt receipt = batch.send(transport, path, AppendOptions.newKey(), false, expectSeq);
        expectSeq = explicit ? receipt.firstSeq() + receipt.count() : null;
        synchronized (lock) {
          stored += batch.count();
          lock.notifyAll();
        }
      }
    } catch (RuntimeException e) {
      synchronized (lock) {
        failure = e;
        lock.notifyAll();
      }
    }
  }

  /** Waits for a batch that should go now. It returns null once the producer is closed and drained. */
  private Batch next() {
    synchronized (lock) {
      while (!queue.isEmpty() || !closed) {
        Queued first = queue.peek();
        long left = first == null ? Long.MAX_VALUE : first.dueNanos - System.nanoTime();
        if (first != null && (left <= 0 || queue.size() > 1 || first.batch.count() == batchRecords || flushThrough > stored)) {
          lock.notifyAll();
          return queue.remove().batch;
        }
        await(left);
      }
      return null;
    }
  }

  /** Throws a new exception each time, because try-with-resources cannot suppress one by itself. */
  private void checkFailure() {
    if (failure instanceof SealfeedException refusal) {
      throw (SealfeedException) refusal.problem().toException().afterStoring(stored).initCause(refusal);
    }
    if (failure != null) {
      throw new IllegalStateException("the producer stopped after storing " + stored + " records", failure);
    }
  }

  private void await(long nanos) {
    try {
      TimeUnit.NANOSECONDS.timedWait(lock, nanos);
    } catch (InterruptedException e) {
      throw Backoff.interrupted();
    }
  }
}
