// The place is a view with its parameters. It is kept in the address, so that a reload, the back
// button and a copied link all return to it.

import { el, row } from "./dom.js";

export function place() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view: view || "review", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? null) !== null);
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

/** The address of this view, with some parameters changed. */
export const here = (changes) => address(place().view, { ...place().parameters, ...changes });

export const redraw = () => dispatchEvent(new Event("hashchange"));

export function go(to) {
  if (to === location.hash) redraw();
  else location.hash = to;
}

/** Changes parameters without drawing the view again. */
export function note(changes) {
  history.replaceState(null, "", here(changes));
  dispatchEvent(new Event("placechange"));
}

/**
 * Links that set one parameter. `choices` pairs its values with labels, and `reset` names the
 * parameters that a change drops.
 */
export function tabs(label, name, choices, { reset = [], usual = choices[0][0] } = {}) {
  const current = place().parameters[name] ?? usual;
  const dropped = Object.fromEntries(["page", ...reset].map((other) => [other, null]));
  const links = choices.map(([value, text]) => {
    const href = here({ ...dropped, [name]: value });
    return el("a", { href, "aria-current": value === current && "true" }, text);
  });
  return el("nav.tabs", { "aria-label": label }, links);
}

export function pager(next, label = "Next page") {
  const link = (page, text) => el("a.button", { href: here({ page, item: null }) }, text);
  return row(place().parameters.page && link(null, "First page"), next && link(next, label));
}
