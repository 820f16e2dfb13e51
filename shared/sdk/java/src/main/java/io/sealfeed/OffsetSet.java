package io.sealfeed;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A set of offsets, kept as ranges that neither overlap nor touch. */
final class OffsetSet {
  private final NavigableMap<Long, Long> lastByFirst = new TreeMap<>();

  static OffsetSet of(long... offsets) {
    OffsetSet set = new OffsetSet();
    for (long offset : offsets) {
      set.add(check(offset), offset);
    }
    return set;
  }

  static long check(long offset) {
    if (offset < 0) {
      throw Problem.invalidRequest(offset + " is not an offset: they start at 0");
    }
    return offset;
  }

  /** Adds a range, both ends included. It may be empty. */
  OffsetSet add(long first, long last) {
    if (first > last) {
      return this;
    }
    long start = contains(first - 1) ? lastByFirst.floorKey(first - 1) : first;
    long end = last;
    for (var next = lastByFirst.ceilingEntry(start); next != null && next.getKey() - 1 <= end; next = lastByFirst.ceilingEntry(start)) {
      end = Math.max(end, lastByFirst.remove(next.getKey()));
    }
    lastByFirst.put(start, end);
    return this;
  }

  void addAll(OffsetSet other) {
    other.lastByFirst.forEach(this::add);
  }

  boolean contains(long offset) {
    Map.Entry<Long, Long> range = lastByFirst.floorEntry(offset);
    return range != null && offset <= range.getValue();
  }

  /** Returns the first offset that is not in the set. */
  long prefix() {
    return lastByFirst.getOrDefault(0L, -1L) + 1;
  }

  long last() {
    return lastByFirst.lastEntry().getValue();
  }

  long size() {
    return ranges().stream().mapToLong(range -> range[1] - range[0] + 1).sum();
  }

  List<long[]> ranges() {
    return lastByFirst.entrySet().stream().map(range -> new long[] {range.getKey(), range.getValue()}).toList();
  }
}
