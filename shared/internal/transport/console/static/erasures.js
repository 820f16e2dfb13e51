// What a reader is told of a feed's erasures: when and how many, and never which keys.

/** @import {Feed} from "./types.js" */
import { plural, time } from "./format.js";
import { notice } from "./widgets.js";

/** @param {Feed} feed @returns {string} text that changes whenever the feed loses records to an erasure, or is replaced */
export function erasureMark({ id, erased, erasing }) {
  return `${id} ${erased?.records} ${erasing}`;
}

/** @param {Feed} feed */
export function erasureNotice({ erased, erasing }) {
  if (!erased && !erasing) return null;
  const element = notice(
    [
      erasing && "An erasure is still running, so more records may go. ",
      erased?.last_at && [`${plural(erased.records, "record")} erased, the last at `, time(erased.last_at), ". "],
      erased?.uncounted && "Records that a restore or an earlier release erased are not counted. ",
      "Erased records are missing from every view, of earlier commits too.",
    ],
    "warn",
  );
  element.classList.add("erased");
  return element;
}
