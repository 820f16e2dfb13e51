/** The Java client of Sealfeed, a commit-oriented stream store. Start with {@link io.sealfeed.SealfeedClient}. */
package io.sealfeed;
