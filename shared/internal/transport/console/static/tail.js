// The live tail: a feed's newest records, and each commit's as it is made.

/** @import {Route} from "./route.js" */
/** @import {Feed, Head, Page} from "./types.js" */
import { get, hasCode, Problem } from "./api.js";
import { h } from "./dom.js";
import { feedStats } from "./feed.js";
import { plural } from "./format.js";
import { problemPanel } from "./problem.js";
import { recordColumns } from "./record-table.js";
import { refresh } from "./route.js";
import { link, row, table } from "./widgets.js";

const RECENT = 20n; // records shown at the start, and after a jump to the head
const MOST_ROWS = 300;
const WAIT_MS = 15_000;
const BREATH_MS = 250; // between polls, so that a busy feed cannot keep the page or the server busy
const LONGEST_RETRY_MS = 15_000;

/** @param {Route} route @param {Feed} feed */
export async function liveTail(route, feed) {
  const tail = new Tail(route, feed);
  tail.follow(await tail.firstPage()).catch((error) => tail.fail(error));
  return tail.element;
}

class Tail {
  paused = false;
  latest = { text: "", tone: "" };
  status = h("span", { class: "status", role: "status" });
  pause = h("button", { id: "pause", type: "button", onclick: () => this.togglePause() }, "Pause");

  /** @param {Route} route @param {Feed} feed */
  constructor(route, feed) {
    this.route = route;
    this.feed = feed;
    this.path = `feeds/${feed.name}`;
    this.columns = recordColumns(feed, "offset");
    const records = table("Newest records", this.columns, []);
    this.rows = /** @type {HTMLElement} */ (records.querySelector("tbody"));
    this.bar = h("div", { class: "toolbar" }, this.status, this.pause);
    this.element = h("div", { class: "stack" }, this.bar, records);
  }

  /** @returns {Promise<Head>} */
  head() {
    return get(`${this.path}/head`, {}, this.route.signal);
  }

  /** @param {string} from @param {number} wait @returns {Promise<Page>} */
  poll(from, wait) {
    return get(`${this.path}/poll`, { from, wait, mode: this.route.params.mode, limit: 100 }, this.route.signal);
  }

  async firstPage() {
    const { next_offset } = await this.head();
    try {
      return await this.poll(next_offset > RECENT ? `offset:${next_offset - RECENT}` : "earliest", 0);
    } catch (error) {
      if (!hasCode(error, "commit_truncated")) throw error;
      return this.poll(String(/** @type {Problem} */ (error).floor), 0);
    }
  }

  /** Runs until the user moves on or a request is refused. @param {Page} page */
  async follow(page) {
    for (;;) {
      this.rows.prepend(...page.records.map((record) => row(this.columns, record)).reverse());
      while (this.rows.children.length > MOST_ROWS) this.rows.lastElementChild?.remove();
      this.report(`Live at commit ${page.head}`, "good");
      if (page.head > this.feed.head) await this.updateStats();
      const last = page;
      const from = last.more ? await this.persist(() => this.catchUp(last)) : last.end;
      // A repeated poll does not wait, or the warning would stay up long after the server is back.
      page = await this.persist((again) => this.poll(from, again ? 0 : WAIT_MS));
    }
  }

  /** Keeps the figures above the tail in step with it. */
  async updateStats() {
    this.feed = await this.persist(() => /** @type {Promise<Feed>} */ (get(this.path, {}, this.route.signal)));
    document.querySelector(".stats")?.replaceWith(feedStats(this.feed));
  }

  /** Jumps over a backlog too long to show, and says so. @param {Page} page @returns {Promise<string>} where to read on */
  async catchUp(page) {
    const shown = page.records.at(-1)?.offset;
    const resume = (await this.head()).next_offset - RECENT;
    if (shown === undefined || resume - shown <= MOST_ROWS) return page.end;
    const range = { mode: this.route.params.mode, from: `offset:${shown + 1n}`, to: `offset:${resume}` };
    this.rows.prepend(h("tr", { class: "gap" }, h("td", { colspan: this.columns.length },
      `Jumped over ${plural(resume - shown - 1n, "record")} to keep up. `, link("Read them", `${this.path}/records`, range))));
    return range.to;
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
    do {
      await new Promise((resolve) => setTimeout(resolve, ms));
      this.route.signal.throwIfAborted();
      ms = BREATH_MS;
    } while (this.paused || document.hidden);
  }

  /** @param {string} text @param {string} tone */
  report(text, tone) {
    this.latest = { text, tone };
    this.status.textContent = this.paused ? "Paused" : text;
    this.status.className = `status ${this.paused ? "" : tone}`;
  }

  togglePause() {
    this.paused = !this.paused;
    this.pause.textContent = this.paused ? "Resume" : "Pause";
    this.report(this.latest.text, this.latest.tone);
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.route.signal.aborted) return;
    if (hasCode(error, "unauthorized")) refresh();
    else this.bar.replaceWith(problemPanel(this.route, error));
  }
}
