// Asks for a token, and says where to get one.

import { token } from "../core/api.js";
import { el, quiet } from "../core/dom.js";
import { form, line } from "../parts/forms.js";

export function signIn(enter) {
  const save = (values) => {
    token.set(values.token);
    return enter();
  };
  const refused = "That token is wrong, or no longer works.";
  return el(
    "div.card.stack.door",
    el("h1", "Sign in to Memento"),
    token.get() && el("p.notice.bad", { role: "alert" }, refused),
    form(
      { label: "Sign in", save },
      line("Token", "token", "", { type: "password", required: true }),
    ),
    quiet(
      "With ",
      el("code", "memento dashboard"),
      ", open the address that it printed. Each start prints a new one.",
    ),
    quiet(
      "With ",
      el("code", "memento serve"),
      ", use a staff token. To make one, run ",
      el("code", "memento token create --role staff"),
      ".",
    ),
  );
}
