package io.sealfeed;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The id that each feed or subscription first answered with, by its path. The later requests of a piece of work send it. */
final class Pins {
  static final String HEADER = "Sealfeed-Id";

  // A snapshot and a restore have ids of their own, and outlive the feed.
  private static final Pattern OWNER = Pattern.compile("/v1/(feeds|subscriptions)/[^/]+(?=$|/(?!snapshots/|restores/))");

  private final Map<String, String> ids = new ConcurrentHashMap<>();

  /** Returns the path of the feed or the subscription that a path is under, or null. */
  static String owner(String path) {
    Matcher matcher = OWNER.matcher(path);
    return matcher.lookingAt() ? matcher.group() : null;
  }

  String known(String path) {
    return path == null ? null : ids.get(path);
  }

  /** Notes an id. It throws if first requests that were made side by side reached different ones. */
  void learn(String path, String id) {
    if (path == null || id == null || ids.computeIfAbsent(path, first -> id).equals(id)) {
      return;
    }
    String kind = path.startsWith("/v1/feeds/") ? "feed" : "subscription";
    String name = path.substring(path.lastIndexOf('/') + 1);
    throw Problem.of(kind + "_not_found", kind + " " + Json.write(name) + " was replaced: another now has its name");
  }
}
