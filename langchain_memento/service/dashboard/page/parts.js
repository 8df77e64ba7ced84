// What every panel is made of. Stored text enters the page only as text nodes, through `el`.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(share * 100)}%`;
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const pause = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
const quiet = (...children) => el("p.quiet", ...children);
const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);
const present = (children) => children.flat(Infinity).filter(Boolean);

function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

function button(spec, onclick, ...children) {
  return Object.assign(el(spec, ...children), { type: "button", onclick });
}

function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
}

const token = new URLSearchParams(location.search).get("token");
let view = {};

async function api(route, parameters = {}, body = undefined) {
  const url = `/api/${route}?${new URLSearchParams({ token, ...view, ...parameters })}`;
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, body && { ...post, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The dashboard is not answering. Is `memento dashboard` still running?");
  });
  if (response.ok) return response.json();
  const json = response.headers.get("Content-Type") === "application/json";
  throw new Error((json && (await response.json()).error) || `HTTP ${response.status}`);
}

// Only a panel's latest request is shown: an earlier one may be about another user.
const latest = {};

async function load(route, parameters, show, target = route) {
  const request = (latest[route] = Symbol());
  try {
    const answer = await api(route, parameters);
    if (latest[route] === request) show(answer);
  } catch (error) {
    if (latest[route] === request) fill(target, el("p.error", error.message));
  }
}

function said(label, text, spec = "dd") {
  return [el("dt", label), Object.assign(el(spec, text), { dir: "auto" })];
}

function texts(record, answer = undefined) {
  if (record.kind !== "case") return el("dl", said(record.speaker || "Text", record.text));
  const replaced = record.correction && !answer;
  return el(
    "dl",
    said("Asked", record.input),
    said("Answer", answer ?? record.output, replaced ? "dd.wrong" : "dd"),
    replaced && said("Correction", record.correction),
  );
}

const ratedAs = (reward) => `rated ${{ 0: "bad", 1: "good" }[reward] ?? reward}`;

function rating(record) {
  if (record.kind !== "case") return null;
  if (record.correction) return badge("corrected", "good");
  if (record.reward === null) return badge("unrated");
  return badge(ratedAs(record.reward), record.reward > 0.5 ? "good" : "bad");
}

function idLink(id) {
  const link = button("button.id", () => openRecord(id), id.length > 12 ? id.slice(0, 8) : id);
  return Object.assign(link, { title: `${id}: what it was shown, and where it was used` });
}

function heading(record, ...rest) {
  const kind = badge(record.shared ? `shared ${record.kind}` : record.kind);
  const date = el("span.quiet", record.at.slice(0, 10));
  return el("div.head", kind, rating(record), idLink(record.id), date, el("span.end", rest));
}

function bar(share, tone = "accent") {
  const filled = el(`span.${tone}`);
  filled.style.width = percent(Math.min(Math.abs(share), 1));
  return el("span.bar", filled);
}

const TONES = {
  WRITE: "accent", UPDATE: "accent", FEEDBACK: "good", PROMOTE: "good",
  EVICT: "warn", EXPIRE: "warn", DELETE: "bad", ERASE: "bad", FAILURE: "bad",
};

function eventLine(event) {
  const { ids, status, reward, policy, corrected } = event.details;
  const about = [
    event.kind,
    status?.replace("_", " ") ?? (ids && `${ids.length} found`),
    reward !== undefined && (corrected ? "corrected" : ratedAs(reward)),
    policy ?? (reward === undefined && event.reason),
  ];
  const at = new Date(event.at);
  const today = at.toDateString() === new Date().toDateString();
  const time = el("time.quiet", today ? at.toLocaleTimeString("en-GB") : event.at.slice(0, 10));
  const line = el(
    "li.event",
    time,
    badge(event.type, TONES[event.type]),
    el("span.clip", present(about).join(" · ")),
    event.record_id && idLink(event.record_id),
  );
  return Object.assign(line, { title: JSON.stringify(event, null, 1) });
}
