package io.sealfeed;

import java.time.Duration;
import java.util.Map;

/** What differs between the two kinds of cursor: where acknowledgements are kept. Only page is called without the cursor's lock. */
interface Ledger {
  /** Returns a first page, perhaps empty, from which to read all that is not acknowledged. */
  ReadPage start();

  void seek(CursorToken to);

  ReadPage page(CursorToken from, Duration wait);

  /** Is told of each page that the cursor goes on from. */
  void fetched(ReadPage page);

  /** Acknowledges offsets. By the end of the last page, a server knows what came before a seek. */
  void ack(OffsetSet offsets, CursorToken end);

  void save(long through, Map<String, String> properties, CursorToken end);

  /** Returns the acknowledgements that the ledger has seen, without asking anyone. */
  OffsetSet known();

  boolean isAcked(long offset);

  Cursor.State state(long read);

  Map<String, String> properties();
}
