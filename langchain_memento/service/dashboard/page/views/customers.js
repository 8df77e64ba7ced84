// Finds a customer.

import { get } from "../core/api.js";
import { el, empty, heading } from "../core/dom.js";
import { number, time } from "../core/format.js";
import { pager } from "../core/place.js";
import { loaded } from "../core/work.js";
import { searchBox } from "../parts/forms.js";
import { customerLink } from "../parts/records.js";

function table(found) {
  const head = ["Customer", "Answers", "Rated bad", "Last active"].map((name) => el("th", name));
  const line = ({ user, answers, bad, last }) =>
    el(
      "tr",
      [customerLink(user), number(answers), number(bad), time(last)].map((one) => el("td", one)),
    );
  return el("div.card", el("table", el("tr", head), found.map(line)));
}

export function customers({ text, page }) {
  const hint = text
    ? "No customer's id holds that text."
    : "They appear once the bot records something.";
  const show = ({ items, next }) => [
    items.length ? table(items) : empty("No customers", hint),
    pager(next),
  ];
  return el(
    "div.stack.narrow",
    heading("Customers", "The latest to be active come first.", searchBox("Find a customer by id")),
    loaded(() => get("customers", { text, page }), show),
  );
}
