package io.sealfeed;

import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Turns pages into a lazy stream. */
final class Paging {
  private Paging() { }

  /** Returns the first page and those that follow. Given a page, {@code next} returns what fetches the one after, or null at the end. */
  static <P> Stream<P> stream(Supplier<P> first, Function<P, Supplier<P>> next) {
    return StreamSupport.stream(new Spliterators.AbstractSpliterator<P>(Long.MAX_VALUE, Spliterator.ORDERED) {
      private Supplier<P> fetch = first;

      @Override
      public boolean tryAdvance(Consumer<? super P> action) {
        if (fetch == null) {
          return false;
        }
        P page = fetch.get();
        fetch = next.apply(page);
        action.accept(page);
        return true;
      }
    }, false);
  }
}
