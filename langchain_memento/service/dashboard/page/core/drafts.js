// Keeps what was typed and not yet saved. It lasts until this tab is closed.

const PREFIX = "draft ";

/** `owner` is the customer whose words the draft may hold, or `null`. */
export function draft(owner, ...name) {
  const key = PREFIX + JSON.stringify([owner, ...name]);
  return {
    read: () => JSON.parse(sessionStorage.getItem(key)),
    write: (values) => sessionStorage.setItem(key, JSON.stringify(values)),
    drop: () => sessionStorage.removeItem(key),
  };
}

export function dropDraftsOf(owner) {
  for (const key of Object.keys(sessionStorage).filter((one) => one.startsWith(PREFIX))) {
    if (JSON.parse(key.slice(PREFIX.length))[0] === owner) sessionStorage.removeItem(key);
  }
}
