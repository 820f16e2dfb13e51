// The live tail: a feed's newest records, and each commit's as it is made.
// Its rows are always one unbroken range. A notice counts what has passed before that range since the tail began.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Head, Page} from "./types.js" */
import { get, hasCode, Problem, sleep } from "./api.js";
import { fragment, h } from "./dom.js";
import { erasureMark } from "./erasures.js";
import { feedStats } from "./feed.js";
import { plural } from "./format.js";
import { problemPanel } from "./problem.js";
import { recordColumns } from "./record-table.js";
import { refresh } from "./route.js";
import { link, row, table } from "./widgets.js";

const RECENT = 20n; // records shown at the start
const MOST_ROWS = 300;
const WAIT_MS = 5000; // short, since a frozen server is noticed only once a poll is overdue
const BREATH_MS = 250; // between polls, so that a busy feed cannot keep the page or the server busy
const LONGEST_RETRY_MS = 5000;
const ERASURE_CHECK_MS = 3000;

/** @param {Route} route @param {Feed} feed */
export async function liveTail(route, feed) {
  const tail = new Tail(route, feed);
  tail.follow(await tail.firstPage()).catch((error) => tail.fail(error));
  tail.watchErasures().catch((error) => tail.fail(error));
  return tail.element;
}

/** @param {FeedRecord} record that is committed */
const offsetOf = (record) => record.offset ?? 0n;

class Tail {
  paused = false;
  latest = { text: "", tone: "" };
  status = h("span", { class: "status", role: "status" });
  pause = h("button", { id: "pause", type: "button", onclick: () => this.togglePause() }, "Pause");
  passed = h("p", { class: "notice warn passed", hidden: true });

  /** What the rows should show, oldest first. @type {FeedRecord[]} */
  records = [];
  /** What they do show. The two differ while a row is open. @type {Map<FeedRecord, HTMLElement>} */
  drawn = new Map();
  /** The offsets that the tail has covered and no longer shows, from the first to just before the second. */
  passedFrom = 0n;
  passedTo = 0n;

  /** @param {Route} route @param {Feed} feed */
  constructor(route, feed) {
    this.route = route;
    this.feed = feed;
    this.path = `feeds/${feed.name}`;
    this.columns = recordColumns(feed, "offset");
    const records = table("Newest records", this.columns, []);
    this.rows = /** @type {HTMLElement} */ (records.querySelector("tbody"));
    this.rows.addEventListener("click", () => this.draw()); // It may have opened or closed a row.
    this.bar = h("div", { class: "toolbar tail" }, this.status, this.pause);
    this.element = h("div", { class: "stack" }, this.bar, this.passed, records);
  }

  /** @returns {Promise<Head>} */
  head() {
    return get(`${this.path}/head`, {}, this.route.signal);
  }

  /** @param {string} from @param {number} wait @returns {Promise<Page>} */
  poll(from, wait) {
    return get(`${this.path}/poll`, { from, wait, mode: this.route.params.mode, limit: MOST_ROWS }, this.route.signal);
  }

  async firstPage() {
    const { next_offset, floor } = await this.head();
    /** @type {{commits: {first_offset: bigint}[]}} */
    const { commits } = await get(`${this.path}/log`, { from: floor, limit: 1 }, this.route.signal);
    const lowest = commits[0]?.first_offset ?? next_offset;
    const recent = next_offset - RECENT;
    // The URL keeps where the tail began, so that a refresh or Back misses nothing.
    const { start = "" } = this.route.params;
    const resumes = /^\d+$/.test(start) && BigInt(start) <= next_offset;
    this.passedFrom = resumes ? BigInt(start) : recent > lowest ? recent : lowest;
    this.passedTo = this.passedFrom > lowest ? this.passedFrom : lowest;
    this.route.remember({ start: String(this.passedFrom) });
    return this.poll(`offset:${this.passedTo}`, 0);
  }

  /** Draws the view afresh once records are erased, even if it is paused or a row is open. An erasure need not make a commit. */
  async watchErasures() {
    for (const mark = erasureMark(this.feed); ; ) {
      await sleep(ERASURE_CHECK_MS, this.route.signal);
      try {
        if (!document.hidden && erasureMark(await get(this.path, {}, this.route.signal)) !== mark) return refresh();
      } catch (error) {
        if (!(error instanceof Problem && error.passing)) throw error;
      }
    }
  }

  /** Runs until the user moves on or a request is refused. @param {Page} first */
  async follow(first) {
    for (let page = first; ; ) {
      const { records, head, more, end } = page;
      this.records.push(...records);
      const dropped = this.records.splice(0, Math.max(this.records.length - MOST_ROWS, 0)).at(-1);
      if (dropped) this.passedTo = offsetOf(dropped) + 1n;
      this.report(`Live at commit ${head}`, "good");
      if (head > this.feed.head) {
        this.feed = await this.persist(() => /** @type {Promise<Feed>} */ (get(this.path, {}, this.route.signal)));
        this.draw();
      }
      const from = (more && (await this.persist(() => this.jump()))) || end;
      // A repeated poll does not wait, or the warning would stay up long after the server is back.
      page = await this.persist((again) => this.poll(from, again ? 0 : WAIT_MS));
    }
  }

  /** Passes over a backlog that is too long to show. @returns {Promise<string | undefined>} where to read on, if it did */
  async jump() {
    const newest = this.records.at(-1);
    const resume = (await this.head()).next_offset - BigInt(MOST_ROWS);
    if (!newest || resume <= offsetOf(newest) + 1n) return undefined;
    this.records = [];
    this.passedTo = resume;
    return `offset:${resume}`;
  }

  /** Brings the page up to date, except that nothing moves while a row is open. */
  draw() {
    const held = this.rows.querySelector(".opened") !== null;
    const { text, tone } = this.latest;
    this.status.textContent = this.paused ? "Paused" : `${text}${held ? "; new rows wait while one is open" : ""}`;
    this.status.className = `status ${this.paused ? "" : tone}`;
    if (held) return;

    const kept = new Set(this.records);
    for (const [record, element] of this.drawn) {
      if (kept.has(record)) continue;
      element.remove();
      this.drawn.delete(record);
    }
    for (const record of this.records.filter((each) => !this.drawn.has(each))) {
      const element = row(this.columns, record);
      this.drawn.set(record, element);
      this.rows.prepend(element);
    }
    if (this.element.isConnected) document.querySelector(".stats")?.replaceWith(feedStats(this.feed));
    if (this.passedTo > this.passedFrom) this.drawPassed();
  }

  /** Only the count of RAW records is known without reading them, so in another mode the notice says which it is. */
  drawPassed() {
    const mode = this.route.params.mode?.toUpperCase() ?? "RAW";
    const range = { from: `offset:${this.passedFrom}`, to: `offset:${this.passedTo}` };
    const content = fragment([
      `${plural(this.passedTo - this.passedFrom, "earlier record")} passed through this tail`,
      mode === "RAW" ? ". " : `, counting those that ${mode} leaves out. `,
      link("Read them", `${this.path}/records`, range),
      mode !== "RAW" && [" · ", link(`Read them as ${mode}`, `${this.path}/records`, { mode, ...range })],
    ]);
    if (content.textContent !== this.passed.textContent) this.passed.replaceChildren(content);
    this.passed.hidden = false;
  }

  /**
   * Makes a request while someone is watching, and again for as long as its failure may pass.
   * @template T
   * @param {(again: boolean) => Promise<T>} request
   */
  async persist(request) {
    for (let delay = BREATH_MS; ; ) {
      await this.rest(delay);
      try {
        const answer = await request(delay > BREATH_MS);
        await this.rest(0);
        return answer;
      } catch (error) {
        if (!(error instanceof Problem && error.passing)) throw error;
        this.report(`Reconnecting: ${error.message}`, "warn");
        delay = Math.max(Math.min(2 * delay, LONGEST_RETRY_MS), error.retryAfterMS);
      }
    }
  }

  /** Waits that long, and then while the tail is paused or its tab hidden. @param {number} ms */
  async rest(ms) {
    await sleep(ms, this.route.signal);
    while (this.paused || document.hidden) await sleep(BREATH_MS, this.route.signal);
  }

  /** @param {string} text @param {string} tone */
  report(text, tone) {
    this.latest = { text, tone };
    this.draw();
  }

  togglePause() {
    this.paused = !this.paused;
    this.pause.textContent = this.paused ? "Resume" : "Pause";
    this.draw();
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.route.signal.aborted) return;
    if (hasCode(error, "unauthorized")) refresh();
    else this.bar.replaceWith(problemPanel(this.route, error));
  }
}
