// The chart of records over time. Its shapes are placed in per cent, so it fits any width unscaled.

/** @import {Commit} from "./types.js" */
import { h, svg } from "./dom.js";
import { count, plural } from "./format.js";
import { href } from "./route.js";

const MOST_BARS = 72;
const FEWEST_BARS = 24;
const TOP = 8;
const BASE = 128;

/** The times that a bar may stand for: a unit, its length in ms, and its round multiples. @type {[string, number, number[]][]} */
const UNITS = [
  ["second", 1000, [1, 2, 5, 10, 30]],
  ["minute", 60_000, [1, 2, 5, 10, 30]],
  ["hour", 3_600_000, [1, 2, 6, 12]],
  ["day", 86_400_000, [1, 2, 7, 30, 365]],
];
const STEPS = UNITS.flatMap(([unit, ms, multiples]) => multiples.map((n) => ({ ms: n * ms, label: n === 1 ? unit : plural(n, unit) })));

/** @typedef {{start: number, records: number, commits: Commit[]}} Bar */

/** @param {Commit[]} commits oldest first; at least one */
function sortIntoBars(commits) {
  const times = commits.map((commit) => Date.parse(commit.time));
  const [first, last] = [times[0], times[times.length - 1]];
  const step = STEPS.find(({ ms }) => (last - first) / ms < MOST_BARS) ?? STEPS[STEPS.length - 1];
  /** @param {number} instant */
  const slot = (instant) => Math.floor(instant / step.ms);
  const start = Math.min(slot(first), slot(last) - FEWEST_BARS + 1);
  /** @type {Bar[]} */
  const bars = Array.from({ length: slot(last) - start + 1 }, (_, i) => ({ start: (start + i) * step.ms, records: 0, commits: [] }));
  commits.forEach((commit, i) => {
    const bar = bars[slot(times[i]) - start];
    bar.records += Number(commit.records);
    bar.commits.push(commit);
  });
  return { step, bars };
}

/** @param {number} most @returns {number} a round, even number that is no less */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return power * ([2, 4, 6, 8].find((n) => n * power >= most) ?? 10);
}

/** As much of a time as tells bars apart, in a form that position fields take. @param {number} instant @param {number} stepMS */
function tickLabel(instant, stepMS) {
  const utc = new Date(instant).toISOString().replace("T", " ");
  if (stepMS < 60_000) return utc.slice(0, 19);
  return utc.slice(0, stepMS < 86_400_000 ? 16 : 10);
}

/** @param {string} feed @param {Commit[]} commits oldest first; at least one */
export function chart(feed, commits) {
  const { step, bars } = sortIntoBars(commits);
  const most = Math.max(...bars.map((bar) => bar.records));
  const top = ceiling(most);
  /** @param {number} slots */
  const across = (slots) => `${(100 * slots) / bars.length}%`;
  /** @param {number} records */
  const y = (records) => BASE - ((BASE - TOP) * records) / top;

  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  const grid = [0, top / 2, top].map((records) => [
    svg("line", { x1: 0, x2: "100%", y1: y(records), y2: y(records) }),
    svg("text", { x: -8, y: y(records) + 4, "text-anchor": "end" }, compact.format(records)),
  ]);
  const ticks = [
    svg("text", { x: 0, y: BASE + 20 }, tickLabel(bars[0].start, step.ms)),
    svg("text", { x: "100%", y: BASE + 20, "text-anchor": "end" }, tickLabel(bars[bars.length - 1].start, step.ms)),
  ];
  // The table below has the same links, so the keyboard passes these by.
  const shapes = bars.map(({ start, records, commits: own }, i) => {
    if (own.length === 0) return null;
    const height = Math.max(BASE - y(records), 2);
    const range = { from: own[0].commit - 1n, to: own[own.length - 1].commit };
    return svg(
      "a",
      { href: href(`feeds/${feed}/records`, range), tabindex: -1 },
      svg("title", {}, `${plural(records, "record")} in ${plural(own.length, "commit")}, from ${tickLabel(start, step.ms)}`),
      svg("rect", { x: across(i + 0.12), width: across(0.76), y: BASE - height, height, rx: 2 }),
    );
  });

  const total = bars.reduce((sum, bar) => sum + bar.records, 0);
  const scope = `${plural(total, "record")} in commits ${commits[0].commit} to ${commits[commits.length - 1].commit}`;
  return h(
    "figure",
    { class: "card chart" },
    h("figcaption", {}, h("h2", {}, `Records per ${step.label}`), h("span", {}, `${scope} · UTC`)),
    svg(
      "svg",
      { role: "img", "aria-label": `${scope}, at most ${count(most)} per ${step.label}`, width: "100%", height: BASE + 26 },
      grid,
      ticks,
      shapes,
    ),
  );
}
