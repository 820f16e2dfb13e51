package io.sealfeed;

/** The body of an error, with what its response adds. The status is 0 if no server answered. */
record Problem(String code, String detail, int status, Integer index, long floor, long firstStream, String requestId)
    implements java.io.Serializable {

  static SealfeedException of(String code, String detail) {
    return new Problem(code, detail, 0, null, 0, 0, null).toException();
  }

  static SealfeedException invalidRequest(String detail) {
    return of("invalid_request", detail);
  }

  SealfeedException toException() {
    return switch (code) {
      case "invalid_request" -> new InvalidRequestException(this);
      case "invalid_record" -> new InvalidRecordException(this);
      case "invalid_cursor" -> new InvalidCursorException(this);
      case "feed_not_keyed" -> new FeedNotKeyedException(this);
      case "position_ahead" -> new PositionAheadException(this);
      case "no_common_base" -> new NoCommonBaseException(this);
      case "unauthorized" -> new UnauthorizedException(this);
      case "forbidden" -> new ForbiddenException(this);
      case "feed_not_found" -> new FeedNotFoundException(this);
      case "stream_not_found" -> new StreamNotFoundException(this);
      case "key_not_found" -> new KeyNotFoundException(this);
      case "record_not_found" -> new RecordNotFoundException(this);
      case "subscription_not_found" -> new SubscriptionNotFoundException(this);
      case "schema_not_found" -> new SchemaNotFoundException(this);
      case "push_not_found" -> new PushNotFoundException(this);
      case "snapshot_not_found" -> new SnapshotNotFoundException(this);
      case "restore_not_found" -> new RestoreNotFoundException(this);
      case "erasure_not_found" -> new ErasureNotFoundException(this);
      case "token_not_found" -> new TokenNotFoundException(this);
      case "route_not_found" -> new RouteNotFoundException(this);
      case "method_not_allowed" -> new MethodNotAllowedException(this);
      case "feed_exists" -> new FeedExistsException(this);
      case "subscription_exists" -> new SubscriptionExistsException(this);
      case "token_exists" -> new TokenExistsException(this);
      case "stream_closed" -> new StreamClosedException(this);
      case "stream_full" -> new StreamFullException(this);
      case "seq_mismatch" -> new SeqMismatchException(this);
      case "head_moved" -> new HeadMovedException(this);
      case "idempotency_conflict" -> new IdempotencyConflictException(this);
      case "position_conflict" -> new PositionConflictException(this);
      case "lease_lost" -> new LeaseLostException(this);
      case "merge_conflict" -> new MergeConflictException(this);
      case "commit_truncated" -> new CommitTruncatedException(this);
      case "stream_truncated" -> new StreamTruncatedException(this);
      case "stream_aborted" -> new StreamAbortedException(this);
      case "too_large" -> new TooLargeException(this);
      case "throttled" -> new ThrottledException(this);
      case "unavailable" -> new UnavailableException(this);
      case "upgrade_required" -> new UpgradeRequiredException(this);
      case "corrupt" -> new CorruptException(this);
      default -> new SealfeedException(this);
    };
  }
}
