// The time by the server's clock, since the browser's may be wrong.

let aheadMS = 0;

/** @param {Response} response */
export function noteServerTime(response) {
  const sent = Date.parse(response.headers.get("Date") ?? "");
  // The header is cut to a second, and an answer takes a while to come.
  if (Math.abs(sent - Date.now() - aheadMS) > 2000) aheadMS = sent - Date.now();
}

/** @param {string | undefined} instant in RFC 3339 @returns {number} the seconds since then; 0 if there is none */
export function age(instant) {
  return instant ? (Date.now() + aheadMS - Date.parse(instant)) / 1000 : 0;
}
