package io.sealfeed;

/**
 * Says what becomes of a subscription's dead letters.
 *
 * @param records how many will be sent
 * @param superseded how many are left out in LATEST and CHANGES, since their keys have newer records
 */
public record Redrive(long records, long superseded) { }
