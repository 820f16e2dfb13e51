package io.sealfeed;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/** The loop that consume and process share. In a group it joins, keeps the lease in a thread, and leaves when it is closed. */
final class ConsumerLoop implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger("io.sealfeed");
  private static final Duration FOLLOW_WAIT = Duration.ofSeconds(20);

  private final Subscription subscription;
  private final ConsumeOptions options;
  private final String member;
  private final ScheduledExecutorService heartbeat = Executors.newSingleThreadScheduledExecutor(Transport::daemon);
  private volatile long renewedNanos;
  private CursorToken lastEnd;
  private boolean inHandler;

  ConsumerLoop(Subscription subscription, ConsumeOptions options) {
    this.subscription = subscription;
    this.options = options;
    this.member = options.lease == null ? null : UUID.randomUUID().toString();
    if (member != null) {
      renew(false);
      long period = options.lease.toMillis() / 3;
      heartbeat.scheduleWithFixedDelay(this::keepLease, period, period, TimeUnit.MILLISECONDS);
    }
  }

  /** Repeats a step, which is given how long to wait, until it has caught up. */
  void run(Function<Duration, ReadPage> step, Runnable startOver) {
    long idleSince = System.nanoTime();
    Duration wait = Duration.ZERO;
    while (!wait.isNegative()) {
      try {
        ReadPage page = step.apply(wait);
        if (page.more() || !page.records().isEmpty()) {
          idleSince = System.nanoTime();
          wait = Duration.ZERO;
        } else {
          wait = options.follow ? FOLLOW_WAIT : options.idleWait.minusNanos(System.nanoTime() - idleSince + 1);
        }
      } catch (LeaseLostException | PositionConflictException overtaken) { // by another worker, or a seek
        if (inHandler) {
          throw overtaken;
        }
        if (overtaken instanceof LeaseLostException && member != null) {
          renew(false);
        }
        startOver.run();
        lastEnd = null;
        wait = Duration.ZERO;
      }
    }
  }

  /** Reads from the saved position, or ahead of it if {@code from} is not null. */
  ReadPage poll(CursorToken from, int limit, Duration wait) {
    ReadRequest request = ReadRequest.of(subscription.feed()).mode(options.mode).since(options.since).member(member);
    return subscription.poll(request.startingAt(from).pageSize(limit), wait);
  }

  /** Runs a handler. Its own exceptions end the loop, whatever their class. */
  void handle(Consumer<List<FeedRecord>> handler, List<FeedRecord> records) {
    checkLease();
    inHandler = true;
    handler.accept(records);
    inHandler = false;
  }

  /** Reports whether a page is worth advancing past. An empty one may have passed over other members' records. */
  boolean moves(ReadPage page) {
    boolean moves = !page.records().isEmpty() || !page.end().equals(lastEnd);
    lastEnd = page.end();
    return moves;
  }

  /** Throws {@link LeaseLostException} if, after a stall, the records have passed to another member. */
  void checkLease() {
    if (member != null && System.nanoTime() - renewedNanos > options.lease.toNanos() * 2 / 3) {
      renew(true);
    }
  }

  @Override
  public void close() {
    heartbeat.shutdownNow();
    boolean interrupted = Thread.interrupted(); // That is how a run that follows is stopped, and it should still leave.
    try {
      if (member != null) {
        subscription.leave(member);
      }
    } catch (SealfeedException e) {
      LOG.log(System.Logger.Level.WARNING, "could not leave the group, so the lease will run out instead", e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void keepLease() {
    try {
      renew(true);
    } catch (SealfeedException e) {
      LOG.log(System.Logger.Level.DEBUG, "could not renew the lease; it is checked again before the next record", e);
    }
  }

  private void renew(boolean busy) {
    long asked = System.nanoTime();
    subscription.join(member, options.lease, busy);
    renewedNanos = asked;
  }
}
