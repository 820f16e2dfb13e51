// Times as people type them, by the rule of the sealfeed command: one with no zone is in the local zone.

const TYPED = /^(\d{4}-\d\d-\d\d)(?:[T\s]+(\d\d:\d\d)(:\d\d)?(\.\d+)?)?\s*(Z|UTC|[+-]\d\d:\d\d)?$/i;

/** @param {number} n */
const twoDigits = (n) => String(n).padStart(2, "0");

/** @param {number} daysBack @returns {string} a local date */
function localDay(daysBack) {
  const day = new Date();
  day.setDate(day.getDate() - daysBack);
  return `${day.getFullYear()}-${twoDigits(day.getMonth() + 1)}-${twoDigits(day.getDate())}`;
}

/** @param {string} local a date and a time with no zone @returns {string} the local zone's offset then, such as "+01:00" */
function localOffset(local) {
  const minutes = -new Date(local).getTimezoneOffset() || 0;
  return `${minutes < 0 ? "-" : "+"}${twoDigits(Math.floor(Math.abs(minutes) / 60))}:${twoDigits(Math.abs(minutes) % 60)}`;
}

/**
 * @param {string} text
 * @returns {{instant: string, shown: string} | undefined} the time as the API takes it, and in words; nothing if the text is no time
 */
export function parseTime(text) {
  const daysBack = ["today", "yesterday"].indexOf(text.toLowerCase());
  const [, date, minute = "00:00", second, fraction = "", given] = TYPED.exec(daysBack < 0 ? text : localDay(daysBack)) ?? [];
  if (!date) return undefined;
  const clock = `${minute}${second ?? ":00"}${fraction}`;
  const zone = given ? given.replace(/z|utc/i, "Z") : localOffset(`${date}T${clock}`);
  const zoneName = given ? "" : ` (${Intl.DateTimeFormat().resolvedOptions().timeZone})`;
  // The server takes whole seconds for all of that second, and a day or a minute means its start.
  return { instant: `${date}T${clock}${second || fraction ? "" : ".0"}${zone}`, shown: `${date} ${clock}${zone}${zoneName}` };
}
