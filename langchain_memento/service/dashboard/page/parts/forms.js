// Labelled fields, and forms that keep their drafts and save only when asked to.

import { Failure } from "../core/api.js";
import { button, dialog, el, row } from "../core/dom.js";
import { go, here, place } from "../core/place.js";
import { attempt } from "../core/work.js";

const labelled = (label, control) => el("label.field", el("span", label), control);

export function line(label, name, value = "", attributes = { required: true }) {
  return labelled(label, el("input", { name, value, dir: "auto", ...attributes }));
}

export function lines(label, name, value = "", attributes = {}) {
  const all = { name, dir: "auto", required: true, "aria-label": label, ...attributes };
  return labelled(label, el("textarea", all, value));
}

export function choice(name, value, label, hint) {
  const input = el("input", { type: "radio", name, value, required: true });
  return el("label.choice", input, el("span", label, el("small.quiet", hint)));
}

/** The metadata that a program's `filter` picks records by. */
export function labelsField(metadata = {}) {
  const text = Object.keys(metadata).length ? JSON.stringify(metadata) : "";
  const label = "Labels as JSON, if the bot filters by product or region";
  const input = line(label, "labels", text, { placeholder: '{"product": "cards"}' });
  return el("details", { open: Boolean(text) }, el("summary", "Labels"), input);
}

export function parseLabels(text) {
  try {
    return text.trim() ? JSON.parse(text) : null;
  } catch {
    throw new Failure('Write the labels as JSON, such as {"product": "cards"}.', 400);
  }
}

/**
 * `save` is given the fields' values. With `kept`, a draft, they outlive the form until then.
 * Enter starts a new line, and Ctrl+Enter saves. An input method's Enter only picks its word.
 */
export function form({ label, save, kept, tone = "primary", others }, ...fields) {
  const values = () => Object.fromEntries(new FormData(node));
  const submit = el(`button.${tone}`, label);
  const node = el("form.stack", { autocomplete: "off" }, fields, row(submit, others));
  if (node.querySelector("textarea")) {
    submit.parentNode.append(
      el("small.quiet.keys.end", el("kbd", "Ctrl"), " + ", el("kbd", "Enter"), " saves"),
    );
  }
  for (const [name, value] of Object.entries(kept?.read() ?? {})) {
    if (node.elements[name]) node.elements[name].value = value;
  }
  node.oninput = () => kept?.write(values());
  node.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    if (event.isComposing || event.keyCode === 229) {
      if (event.target.matches("input")) event.preventDefault();
    } else if ((event.ctrlKey || event.metaKey) && !event.repeat && !submit.disabled) {
      node.requestSubmit();
    }
  };
  node.onsubmit = (event) => {
    event.preventDefault();
    attempt(node, () => save(values()));
  };
  return node;
}

/** Asks before something that cannot be undone. */
export function confirmed(title, label, write, ...content) {
  dialog(title, (close) => {
    const cancel = button("button", "Cancel", close);
    cancel.autofocus = !content.some((node) => node.querySelector("input"));
    const save = (values) => write(values).then(close);
    return form({ label, save, tone: "danger", others: cancel }, content);
  });
}

/** Sets a parameter of the place. */
export function searchBox(label, name = "text") {
  const value = place().parameters[name];
  const input = el("input", { type: "search", "aria-label": label, placeholder: label, value });
  const onsubmit = (event) => {
    event.preventDefault();
    go(here({ [name]: input.value.trim() || null, page: null }));
  };
  return el("form.search", { role: "search", onsubmit }, input, el("button", "Search"));
}
