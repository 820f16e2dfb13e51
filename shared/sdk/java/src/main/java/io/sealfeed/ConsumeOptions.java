package io.sealfeed;

import java.time.Duration;

/** The settings of {@link Subscription#consume} and {@link Subscription#process}. By default they return once they have caught up. */
public final class ConsumeOptions {
  ReadMode mode = ReadMode.RAW;
  CursorToken since;
  int pageSize = 1000;
  boolean follow;
  Duration idleWait = Duration.ZERO;
  Duration lease;
  String output;
  String deadLetter;
  Deletes deletes = Deletes.TRANSFORM;
  int retries = 3;

  public ConsumeOptions mode(ReadMode readMode) {
    mode = readMode;
    return this;
  }

  /** See {@link ReadRequest#since}. */
  public ConsumeOptions since(CursorToken position) {
    since = position;
    return this;
  }

  public ConsumeOptions pageSize(int records) {
    pageSize = records;
    return this;
  }

  /** Keeps waiting for records, until the thread is interrupted. */
  public ConsumeOptions follow() {
    follow = true;
    return this;
  }

  /** Returns only once nothing has come for so long. */
  public ConsumeOptions untilIdle(Duration wait) {
    idleWait = wait;
    return this;
  }

  /** Shares the records with the subscription's other members, each key in order, under a lease of 30 seconds. */
  public ConsumeOptions group() {
    return group(Duration.ofSeconds(30));
  }

  /** Is {@link #group()} with a lease of your own: how long the others wait for a member that has died. */
  public ConsumeOptions group(Duration memberLease) {
    lease = memberLease;
    return this;
  }

  /** Names the feed for what the transform returns. */
  public ConsumeOptions output(String feed) {
    output = Request.checkName("feed", feed);
    return this;
  }

  /** Names the feed for records that fail. It is made if missing. */
  public ConsumeOptions deadLetter(String feed) {
    deadLetter = Request.checkName("feed", feed);
    return this;
  }

  /** Says what to do with tombstones. By default the transform gets them. */
  public ConsumeOptions deletes(Deletes choice) {
    deletes = choice;
    return this;
  }

  /** Sets how often a record that throws is tried again. The default is 3. */
  public ConsumeOptions retries(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("the retries cannot be negative");
    }
    retries = count;
    return this;
  }
}
