// Shows what an answer's prompt held, as it read at the time.

import { badge, el, quiet, row, words } from "../core/dom.js";

const KINDS = { case: "Answer", turn: "Earlier message" };

function seen({ kind, label, text, shared, withheld, changed }) {
  if (kind === null) return el("li", badge("Removed", "warn"), quiet("A record that is now gone."));
  const name = KINDS[kind] ?? kind[0].toUpperCase() + kind.slice(1);
  return el(
    "li.stack",
    row(
      badge(shared ? `Shared ${name.toLowerCase()}` : name),
      changed && badge("Changed since", "warn"),
      text === null && badge("Removed", "warn"),
    ),
    label && words(label, "p.quiet"),
    withheld && quiet("It was withheld, because it had been rated bad."),
    text && words(text),
  );
}

export function prompt(records) {
  if (!records.length) return quiet("No memory was recorded as part of this answer's prompt.");
  return el("ol.history", { "aria-label": "What the bot was shown" }, records.map(seen));
}
