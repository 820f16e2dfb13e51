package io.sealfeed;

import java.net.URI;
import java.net.http.HttpClient;
import java.util.List;
import java.util.stream.Stream;

/**
 * Talks to one Sealfeed server or deployed stack. Threads may share it.
 *
 * <p>A refusal is a {@link SealfeedException}. A call that meets a broken connection or a busy server is tried again, unless its
 * comment says that a repeat could do harm. An interrupted call throws {@link java.util.concurrent.CancellationException}.
 */
public final class SealfeedClient implements AutoCloseable {
  private record FeedList(List<FeedInfo> feeds, String next) { }

  private record SubscriptionList(List<SubscriptionInfo> subscriptions, String next) { }

  private record Status(List<Attention> items, String next) { }

  private record MergePreview(List<Merge.Entry> changes, String next) { }

  private final Transport transport;

  private SealfeedClient(Transport transport) {
    this.transport = transport;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Reads reads() {
    return new Reads(transport);
  }

  /** Returns a handle on a feed that exists. It makes no request. */
  public Feed feed(String name) {
    return new Feed(transport, name);
  }

  /** Makes a feed, unless it exists. */
  public Feed createFeed(String name) {
    return createFeed(name, new FeedSettings());
  }

  /** Makes a feed. If it exists, that is no error unless a setting given here differs. */
  public Feed createFeed(String name, FeedSettings settings) {
    transport.call(new Request("PUT", Feed.path(name)).json(settings.named()), FeedInfo.class);
    return feed(name);
  }

  /** Streams the feeds that the token may see, by name. */
  public Stream<FeedInfo> feeds() {
    return transport.pages(Request.get("/v1/feeds"), FeedList.class, FeedList::next).flatMap(page -> page.feeds.stream());
  }

  /** Returns a handle on a subscription. Its first use creates it at the feed's earliest record, unless it exists. */
  public Subscription subscription(String name, String feed) {
    return subscription(name, CursorToken.earliest(feed));
  }

  /** Returns a handle on a subscription. Its first use creates it at a position, unless it exists. */
  public Subscription subscription(String name, CursorToken from) {
    return new Subscription(transport, name, from);
  }

  /** Streams the subscriptions that the token may see, by name. */
  public Stream<SubscriptionInfo> subscriptions() {
    return transport.pages(Request.get("/v1/subscriptions"), SubscriptionList.class, SubscriptionList::next)
        .flatMap(page -> page.subscriptions.stream());
  }

  /** Streams what needs attention among the feeds and the subscriptions that the token may see. */
  public Stream<Attention> status() {
    return transport.pages(Request.get("/v1/status"), Status.class, Status::next).flatMap(page -> page.items.stream());
  }

  /** Returns the last report of the source with that id, which is in the {@link Source} of each of its feeds. */
  public SourceState source(String id) {
    return transport.call(Request.get("/v1/sources/" + Request.checkName("source", id)), SourceState.class);
  }

  /** Stores a connector's report on all its feeds. Its revision must be the next. */
  public SourceState reportSource(String id, SourceState state) {
    return transport.call(new Request("PUT", "/v1/sources/" + Request.checkName("source", id)).json(state), SourceState.class);
  }

  /** Starts a transaction. Nothing is sent until it is committed. */
  public Transaction transaction() {
    return new Transaction(transport);
  }

  /** Streams what a merge would do, in key order. */
  public Stream<Merge.Entry> previewMerge(Merge merge) {
    Request request = Request.get("/v1/merge").query("left", merge.left()).query("right", merge.right()).query("base", merge.base());
    return transport.pages(request, MergePreview.class, MergePreview::next).flatMap(page -> page.changes.stream());
  }

  /** Publishes what the right tip changed as one commit on the left feed. It is not retried, as a retry would find nothing to merge. */
  public MergeResult merge(Merge merge) {
    return feed(merge.left().split("@", 2)[0]).pin().publish(Request.post("/v1/merge").json(merge));
  }

  /** Ends the client's use. Close its producers first. */
  @Override
  public void close() {
    transport.close();
  }

  /** Sets up a client. The URL and the token default to SEALFEED_URL and SEALFEED_TOKEN. */
  public static final class Builder {
    private String url = System.getenv("SEALFEED_URL");
    private String token = System.getenv("SEALFEED_TOKEN");
    private int retries = 10;
    private HttpClient http;

    private Builder() { }

    public Builder url(String base) {
      url = base;
      return this;
    }

    public Builder url(URI base) {
      return url(base.toString());
    }

    public Builder token(String bearer) {
      token = bearer;
      return this;
    }

    /** Sets how often a failed request is repeated. The default, 10, rides out about ten seconds of failures. */
    public Builder retries(int count) {
      retries = count;
      return this;
    }

    /** Sends requests through a client of your own, such as one with a proxy. It must not follow redirects. */
    public Builder httpClient(HttpClient client) {
      if (client.followRedirects() != HttpClient.Redirect.NEVER) {
        throw new IllegalArgumentException("the HttpClient must not follow redirects, which turn a write into a read");
      }
      http = client;
      return this;
    }

    public SealfeedClient build() {
      String base = url == null || url.isEmpty() ? "http://127.0.0.1:7480" : url;
      return new SealfeedClient(new Transport(base, token == null ? "" : token.strip(), retries, http));
    }
  }
}
