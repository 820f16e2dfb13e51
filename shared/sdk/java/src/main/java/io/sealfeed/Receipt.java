package io.sealfeed;

/**
 * Says that an append is durable.
 *
 * @param duplicate whether an earlier request under the same idempotency key stored it
 * @param commit null unless the append was sealed
 */
public record Receipt(long stream, long firstSeq, long count, boolean duplicate, Long commit, String feedId) {
  Receipt withCommit(Long sealed) {
    return new Receipt(stream, firstSeq, count, duplicate, sealed, feedId);
  }
}
