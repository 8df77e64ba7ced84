// A card that keeps itself current, and never writes over what someone else did.

import { get, nameOf } from "../core/api.js";
import { el, fill } from "../core/dom.js";
import { watch } from "../core/watch.js";
import { attempt } from "../core/work.js";

/**
 * `draw(card, update, node)` makes the content. `update(write)` runs a write, if it is given one, and
 * then draws the case as it now is. `name` is how to ask the server for the case.
 */
export function liveCard(first, draw, name = nameOf(first.record)) {
  const node = el("article.card.stack", { tabindex: -1 });

  function show(card, isForeign) {
    const hadFocus = node.contains(document.activeElement);
    const message = "Someone else changed this answer just now. This is how it stands.";
    fill(
      node,
      isForeign && el("p.notice.warn", { role: "status" }, message),
      draw(card, update, node),
    );
    watch(node, card, () => attempt(node, () => reload(true)));
    if (hadFocus) node.focus({ preventScroll: true });
  }

  async function reload(isForeign) {
    try {
      show(await get("card", name), isForeign);
    } catch (error) {
      if (error.status !== 404) throw error;
      fill(node, el("p.notice.warn", { role: "status" }, "This answer has been removed."));
    }
  }

  async function update(write) {
    try {
      await write?.();
    } catch (error) {
      if (error.status !== 409) throw error;
      await reload(true);
      node.firstChild.append(" Your change was not saved.");
      return;
    }
    await reload(false);
  }

  show(first, false);
  return node;
}
