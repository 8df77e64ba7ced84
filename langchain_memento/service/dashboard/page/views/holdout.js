// Compares the customers who get shared memory with those who are held out.

import { post } from "../core/api.js";
import { el, fold, quiet } from "../core/dom.js";
import { number, percent } from "../core/format.js";
import { redraw } from "../core/place.js";
import { form, line } from "../parts/forms.js";

const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(share * 100).toFixed(1)}`;

function verdict(low, high) {
  if (low > 0) return el("p.notice.good", "Shared memory helps.");
  if (high < 0) return el("p.notice.bad", "Shared memory does harm.");
  return el("p.notice.plain", "No difference shows yet, because the interval includes zero.");
}

function conclusion({ difference, interval }) {
  if (!interval) return quiet("It takes two customers who rate in each group to tell.");
  const [low, high] = interval;
  return [
    el(
      "div",
      el("p.figure", `${points(difference)} points`),
      quiet(`95% interval: ${points(low)} to ${points(high)}`),
    ),
    verdict(low, high),
  ];
}

function arms({ memory, holdout }) {
  const arm = (name, { users, ratings, good }) => {
    const figures = [number(users), number(ratings), good === null ? "–" : percent(good)];
    return el(
      "tr",
      el("th", name),
      figures.map((figure) => el("td", figure)),
    );
  };
  const head = el(
    "tr",
    ["All time", "Customers", "Ratings", "Good"].map((name) => el("th", name)),
  );
  return el("table", head, arm("With it", memory), arm("Held out", holdout));
}

function settingsForm(settings) {
  const save = ({ held, pools }) =>
    post("configure", { holdout: held / 100, pool_ratings: Boolean(pools) }).then(redraw);
  const limits = { type: "number", min: 0, max: 100, step: "any", required: true };
  const pools = el("input", { type: "checkbox", name: "pools", checked: settings.pool_ratings });
  return form(
    { label: "Save settings", save },
    line("Customers to hold out, in percent", "held", +(settings.holdout * 100).toFixed(6), limits),
    el("label.choice", pools, "Let customers' ratings steer the shared answers"),
  );
}

export function holdout({ impact, settings }) {
  const explained = "A holdout is a share of customers who get no shared answers, to compare with.";
  return [
    settings.holdout || impact.holdout.ratings
      ? [conclusion(impact), arms(impact)]
      : quiet(`No holdout is set. ${explained}`),
    fold("Settings", () => settingsForm(settings)),
  ];
}
