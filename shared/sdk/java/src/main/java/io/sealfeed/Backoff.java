package io.sealfeed;

import java.util.concurrent.CancellationException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Pauses between tries. */
final class Backoff {
  private Backoff() { }

  /** Doubles from 50 ms to 3 s. The jitter keeps clients that failed together from returning together. */
  static long millis(int attempt) {
    long most = Math.min(50L << Math.min(attempt, 16), 3000);
    return ThreadLocalRandom.current().nextLong(most / 2, most);
  }

  static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  /** Repeats a step until its result is final. It follows work that the server answered with 202. */
  static <T> T until(Supplier<T> step, Predicate<T> done) {
    for (int attempt = 0; true; attempt++) {
      T result = step.get();
      if (done.test(result)) {
        return result;
      }
      sleep(Math.min(millis(attempt), 1000));
    }
  }

  /** Keeps the thread's interrupt, and returns what a call throws in place of the checked exception. */
  static CancellationException interrupted() {
    Thread.currentThread().interrupt();
    return new CancellationException("the thread was interrupted");
  }
}
