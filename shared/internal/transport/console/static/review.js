// A held load: the diff that approving it would make, and the two verdicts.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed, Hold, Stream} from "./types.js" */
import { allows, serverInfo } from "./advice.js";
import { hasCode, Problem, review } from "./api.js";
import { readDiff } from "./changes.js";
import { sections } from "./diff.js";
import { diffSummary } from "./diff-summary.js";
import { fragment, h } from "./dom.js";
import { plural, time, visible } from "./format.js";
import { cursorPager } from "./pager.js";
import { orProblem } from "./problem.js";
import { refresh } from "./route.js";
import { schemaAt, schemaChanges } from "./schema.js";
import { notice } from "./widgets.js";

const HEAD_MOVED = "The feed has had another commit since this load was held, so it cannot be approved. Nothing of it is published.";

const QUESTIONS = { approve: "Publish this load to every reader?", reject: "Discard this load for good?" };

/** @param {Route} route @param {Feed} feed @param {Stream} stream @param {Hold} held */
export async function reviewView(route, feed, { stream }, held) {
  const isStale = held.head !== feed.head;
  const mayJudge = allows(await serverInfo(route.signal), "admin", feed.name);
  const facts = [held.author && `By ${held.author}.`, held.as_of && `For ${held.as_of}.`, held.message].filter(Boolean).join(" ");
  return [
    h("p", {}, "Held for review since ", time(held.since), ". ", h("bdi", {}, visible(facts))),
    isStale && notice(HEAD_MOVED, "bad"),
    mayJudge
      ? verdicts(route, feed, stream, isStale ? ["reject"] : ["approve", "reject"])
      : notice("To approve or reject it, you need a token with the admin scope."),
    !isStale && (await orProblem(route, heldDiff(route, feed, stream, held))),
  ];
}

/** @param {Route} route @param {Feed} feed @param {bigint} stream @param {Hold} held */
async function heldDiff(route, feed, stream, held) {
  const [diff, schema] = await Promise.all([
    readDiff(route, feed, { stream, after: route.params.after, limit: 100 }),
    schemaAt(route, feed, held.head),
  ]);
  const changes = held.schema ? schemaChanges(schema, held.schema) : [];
  return [
    changes.length > 0 && notice(["It changes the schema: ", visible(changes.join("; ")), "."], "warn"),
    await diffSummary(route, feed, { stream }, diff, `Compared with commit ${held.head}`),
    sections(feed, diff, [schema, held.schema ?? schema]),
    cursorPager(route, `${plural(diff.added.length + diff.updated.length + diff.deleted.length, "key")} on this page`, diff.next),
  ];
}

/** @param {Route} route @param {Feed} feed @param {bigint} stream @param {(keyof typeof QUESTIONS)[]} offered */
function verdicts(route, feed, stream, offered) {
  const bar = h("div", { class: "toolbar verdicts" });
  /** @param {Child} content */
  const show = (content) => bar.replaceChildren(fragment(content));
  /** @param {string} label @param {() => void} onclick */
  const button = (label, onclick) => h("button", { type: "button", onclick }, label);
  const offer = () => show(offered.map((verdict) => button(verdict === "approve" ? "Approve" : "Reject", () => ask(verdict))));

  /** @param {keyof typeof QUESTIONS} verdict */
  const ask = (verdict) => {
    // Cancel takes the place of the button and the focus, so that a double click or a held key confirms nothing.
    const cancel = button("Cancel", offer);
    show([cancel, h("strong", {}, QUESTIONS[verdict]), button(`Yes, ${verdict}`, () => send(verdict))]);
    cancel.focus();
  };
  /** @param {keyof typeof QUESTIONS} verdict */
  const send = async (verdict) => {
    show("Sending…");
    try {
      await review(feed, stream, verdict, route.signal);
      refresh();
    } catch (error) {
      if (route.signal.aborted) return;
      if (!(error instanceof Problem)) throw error;
      const unknown = error.passing ? " It may have arrived all the same: refresh to see." : "";
      show(notice(hasCode(error, "head_moved") ? HEAD_MOVED : visible(`${error.message}.${unknown}`), "bad"));
    }
  };
  offer();
  return bar;
}
