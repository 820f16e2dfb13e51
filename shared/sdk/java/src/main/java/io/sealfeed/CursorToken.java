package io.sealfeed;

import java.time.Instant;
import java.time.LocalDate;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A point in a feed. To resume in another process, store both parts and make a new token of them. */
public record CursorToken(String feed, String position) {
  private static final Pattern RELATIVE = Pattern.compile("head(?:~(\\d{1,18}))?", Pattern.CASE_INSENSITIVE);
  private static final Pattern TIME = Pattern.compile("(asof:|\\d{4}-\\d\\d-\\d\\dT\\d\\d:).*", Pattern.CASE_INSENSITIVE);

  /** Checks the feed's name. The position is anything that the API takes, such as {@code head~2}. */
  public CursorToken {
    Request.checkName("feed", feed);
    Objects.requireNonNull(position, "position");
  }

  /** Returns commit 0. A read from there fails if the feed has been trimmed; {@link #earliest} never does. */
  public static CursorToken start(String feed) {
    return commit(feed, 0);
  }

  /** Returns the point before all that the feed still holds. */
  public static CursorToken earliest(String feed) {
    return new CursorToken(feed, "earliest");
  }

  public static CursorToken head(String feed) {
    return new CursorToken(feed, "head");
  }

  /** Returns the point after a commit. */
  public static CursorToken commit(String feed, long commit) {
    return new CursorToken(feed, Long.toString(commit));
  }

  /** Returns the point just before a record. */
  public static CursorToken offset(String feed, long offset) {
    return new CursorToken(feed, "offset:" + offset);
  }

  /** Returns the point after the last commit before a time. */
  public static CursorToken time(String feed, Instant time) {
    return new CursorToken(feed, time.toString());
  }

  /** Returns the point after the last commit whose business date is not after a day in UTC. */
  public static CursorToken asOf(String feed, LocalDate day) {
    return new CursorToken(feed, "asof:" + day);
  }

  /** Returns the point after the last commit whose business date is not after an instant. */
  public static CursorToken asOf(String feed, Instant instant) {
    return new CursorToken(feed, "asof:" + instant);
  }

  /** Returns a token's position, or null for none. A commit number would pass on any feed, so the feed is checked here. */
  static String positionIn(String feed, CursorToken token) {
    if (token != null && !token.feed.equals(feed)) {
      throw Problem.of("invalid_cursor", "the position is in feed " + token.feed + ", not in " + feed);
    }
    return token == null ? null : token.position;
  }

  /**
   * Replaces a position that moves with each commit by a fixed one, so that a retry means what the first try meant.
   * Those are head, head~N and any time or date from the last commit's on. Only the server can tell which those are,
   * so this asks for the range from the head to the time, which is refused for an earlier one.
   */
  CursorToken resolve(Function<ReadRequest, ReadPage> read) {
    ReadRequest fromHead = ReadRequest.from(head(feed));
    Matcher relative = RELATIVE.matcher(position);
    if (relative.matches()) {
      ReadPage page = read.apply(fromHead);
      long back = relative.group(1) == null ? 0 : Long.parseLong(relative.group(1));
      if (back > page.head()) {
        throw Problem.invalidRequest(position + " is before the start of the feed, whose head is commit " + page.head());
      }
      return back == 0 ? page.end() : commit(feed, page.head() - back);
    }
    try {
      return TIME.matcher(position).matches() ? read.apply(fromHead.to(this)).end() : this;
    } catch (InvalidRequestException | CommitTruncatedException earlier) {
      return this; // Times and dates never go back, so no later commit can fall before this one.
    }
  }
}
