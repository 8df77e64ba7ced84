// A button that opens a form for something new. The form stays open while it has a draft.

import { button, el, fill } from "../core/dom.js";
import { draft } from "../core/drafts.js";
import { redraw } from "../core/place.js";
import { form } from "./forms.js";

/** Returns the button, and the place where its form opens. `fields` makes the form's fields. */
export function adding(title, label, write, fields) {
  const kept = draft(null, title);
  const slot = el("div.stack");
  const save = (values) => write(values).then(kept.drop).then(redraw);

  function cancel() {
    kept.drop();
    fill(slot);
    opener.focus();
  }

  function open() {
    const editor = form(
      { label, save, kept, others: button("button", "Cancel", cancel) },
      fields(),
    );
    fill(slot, el("div.card.stack", el("h2", title), editor));
    editor.elements[0].focus();
  }

  const opener = button("button.primary", title, open);
  if (kept.read()) open();
  return [opener, slot];
}
