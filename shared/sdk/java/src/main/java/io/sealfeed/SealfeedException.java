package io.sealfeed;

import java.util.Optional;
import java.util.OptionalLong;

/** A refused or failed request. Each error code has a subclass; one that this client does not know is thrown as this class. */
public class SealfeedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Problem problem;
  private long stored;

  SealfeedException(Problem problem) {
    super(problem.code() + ": " + problem.detail());
    this.problem = problem;
  }

  /** Returns the stable name of the failure, such as {@code feed_not_found}. */
  public String code() {
    return problem.code();
  }

  /** Returns the HTTP status, or 0 if no server answered. */
  public int status() {
    return problem.status();
  }

  public Optional<String> requestId() {
    return Optional.ofNullable(problem.requestId());
  }

  /** Returns the place of the record at fault among those given, from 0. */
  public OptionalLong index() {
    return problem.index() == null ? OptionalLong.empty() : OptionalLong.of(stored + problem.index());
  }

  /** Returns how many records a producer, or an append of several batches, had stored before the batch that failed. */
  public long stored() {
    return stored;
  }

  @Override
  public String getMessage() {
    return super.getMessage() + (stored == 0 ? "" : " (the first " + stored + " records were stored)");
  }

  SealfeedException afterStoring(long records) {
    stored = records;
    return this;
  }

  Problem problem() {
    return problem;
  }

  boolean mayPass() {
    return this instanceof ThrottledException || this instanceof UnavailableException;
  }
}
