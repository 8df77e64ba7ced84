// What every customer's bot knows: shared answers and rules.

import { el, heading } from "../core/dom.js";
import { tabs } from "../core/place.js";
import { searchBox } from "../parts/forms.js";
import { recall } from "../parts/recall.js";
import { replace } from "./replace.js";
import { rules } from "./rules.js";
import { sharedAnswers, sharedCard } from "./shared_answers.js";

const TABS = [
  ["answers", "Shared answers"],
  ["rules", "Rules"],
  ["try", "Try a question"],
  ["replace", "Replace a phrase"],
];

function tryQuestion({ query }) {
  return [
    searchBox("Ask as a new customer would", "query"),
    query && recall({ shared: true }, query, (card) => sharedCard(card)),
  ];
}

export function knowledge(parameters) {
  const tab = { rules, replace, try: tryQuestion }[parameters.tab] ?? sharedAnswers;
  return el(
    "div.stack.narrow",
    heading("Knowledge", "What the bot knows for every customer."),
    tabs("Knowledge", "tab", TABS, { reset: ["text"] }),
    tab(parameters),
  );
}
