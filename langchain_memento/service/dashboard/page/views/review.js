// The whole tenant's review queue: a list, and the open item beside it.

import { get } from "../core/api.js";
import { badge, el, empty, fill, heading, quiet, words } from "../core/dom.js";
import { counted } from "../core/format.js";
import { note, pager, place, tabs } from "../core/place.js";
import { loaded } from "../core/work.js";
import { reviewItem } from "./review_item.js";

const REASONS = {
  thumbs_down: ["Thumbs down", "bad"],
  correction: ["Corrected", "accent"],
  disputed: ["Disputed", "warn"],
  unrated: ["Unrated", "plain"],
};

const keyOf = (item) => item.examples[0].join("/");
const summary = (item) => [badge(...REASONS[item.reason]), quiet(counted(item.users, "customer"))];

export function review({ reason, page }) {
  const filters = [[null, "All"], ...Object.entries(REASONS).map(([key, [name]]) => [key, name])];
  return [
    heading("Review", "What went wrong across all customers. The most useful to fix comes first."),
    tabs("Reason", "reason", filters, { reset: ["item"] }),
    loaded(() => get("queue", { reason, page }), queue),
  ];
}

function queue({ items, next }) {
  if (!items.length) {
    const hint = "Answers come here when the bot records them, and when customers rate them.";
    return [
      empty(
        place().parameters.reason ? "Nothing waits for this reason" : "Nothing waits for a review",
        hint,
      ),
      pager(null),
    ];
  }
  const detail = el("section.stack", { "aria-label": "The open item", tabindex: -1 });
  const entries = items.map((item, at) => {
    const onclick = () => {
      open(at);
      detail.scrollIntoView({ block: "nearest" });
    };
    const attributes = { type: "button", onclick };
    return el("button.entry", attributes, words(item.question), el("div.row", summary(item)));
  });
  let current;

  function open(at) {
    current = at;
    entries.forEach((entry, other) => (entry.ariaCurrent = other === at ? "true" : null));
    note({ item: keyOf(items[at]) });
    const following = items[at + 1] ?? items[at - 1];
    fill(detail, reviewItem(items[at], summary(items[at]), following && keyOf(following)));
  }

  const hint = el(
    "small.quiet.keys",
    el("kbd", "J"),
    " ",
    el("kbd", "K"),
    " to move, ",
    el("kbd", "E"),
    " to edit",
  );
  const list = el("div.stack", el("div.entries", entries), pager(next), hint);
  const node = el("div.split", { "data-keys": true }, list, detail);
  node.addEventListener("shortcut", ({ detail: key }) => {
    const to = current + ({ j: 1, k: -1 }[key] ?? 0);
    if (to !== current && items[to]) open(to);
    if (to !== current) entries[current].focus();
    if (key === "e") detail.querySelector("[name=answer]")?.focus();
  });
  // The reviewer may have moved to another view while the queue was loading.
  if (place().view === "review") {
    open(
      Math.max(
        items.findIndex((item) => keyOf(item) === place().parameters.item),
        0,
      ),
    );
  }
  return node;
}
