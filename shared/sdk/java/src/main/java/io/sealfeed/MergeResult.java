package io.sealfeed;

/** The outcome of a merge or a revert. The commit is null if nothing had to change. */
public record MergeResult(Long commit, long applied, boolean trimmed) { }
