// The other panels, and the loops that keep the page current.

const asked = { search: null };
const seen = { event: null, change: null, stale: false };
const PARTS_SHOWN = 6;

function showSummary({ stats, profile, learning, reliability, lost }) {
  const figure = (count, label) => el("span", el("b", number(count)), ` ${label}`);
  fill(
    "stats",
    Object.entries(stats.kinds).map(([kind, n]) => figure(n, n === 1 ? kind : plural(kind))),
    figure(stats.rated, "rated"),
    figure(stats.corrected, "corrected"),
    stats.background_error && el("span.error", stats.background_error),
  );
  const topics = Object.entries(profile).map(([topic, values]) => [
    el("h3", topic),
    el("dl", Object.entries(values).map(([name, value]) => said(name, worded(value)))),
  ]);
  fill("profile", topics.length ? topics : quiet("No facts with keys like topic/sub_topic yet."));
  fill("learning", learningCurve(learning));
  fill("reliability", reliabilityDiagram(reliability));
  const failures = lost.filter(({ diagnosis }) => diagnosis.cause !== "passed");
  fill("lost", failures.length > 0 && el("h3", "Lately lost or changed"), failures.map(lostFact));
}

const worded = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const plural = (kind) => (kind === "summary" ? "summaries" : `${kind}s`);

function verdict({ cause, critical }) {
  const tone = cause === "passed" ? "good" : "warn";
  return [badge(cause.replace("_", " "), tone), critical && badge("critical", "bad")];
}

function lostFact({ key, diagnosis }) {
  const show = () => fill("diagnose", diagnosed(diagnosis));
  const old = diagnosis.old_value ?? diagnosis.record?.value ?? "";
  const line = el("span.clip", key, " ", el("span.quiet", worded(old).slice(0, 200)));
  return button("button.waiting", show, line, verdict(diagnosis));
}

function diagnosed(diagnosis) {
  const { explanation, record, evidence } = diagnosis;
  return el(
    "article.card",
    el("div.head", verdict(diagnosis)),
    el("p.opinion", explanation),
    record && [heading(record), texts(record)],
    el("ol", evidence.slice(-8).map(eventLine)),
  );
}

function recalled({ record, score, parts, confidence, answer, why }) {
  const sizes = Object.entries(parts).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const widest = Math.abs(sizes[0][1]) || 1;
  const rows = sizes.map(([name, value]) =>
    el(
      "div.part",
      el("span.clip", name.replaceAll("_", " ")),
      bar(value / widest, value < 0 ? "bad" : "accent"),
      el("span.figure", value.toFixed(2)),
    ),
  );
  const details = el("details", el("summary", `Score ${score.toFixed(2)}`), el("div.parts", rows));
  details.append(quiet(why));
  details.open = sizes.length <= PARTS_SHOWN;
  const sure = confidence !== null && `confidence ${percent(confidence)}`;
  return el("article.result", heading(record, sure), texts(record, answer), details);
}

function search() {
  return load("search", asked.search, (found) =>
    fill("search", found.length ? found.map(recalled) : quiet("Nothing fits.")),
  );
}

function openRecord(id) {
  fill("blame", quiet("Loading…"));
  if (!byId("record").open) byId("record").showModal();
  const listed = (records) => records.map((one) => el("article.result", heading(one), texts(one)));
  const rated = (record) => (afterRating(record), openRecord(id));
  load("blame", { id }, ({ record, shown, answers, used, rated: count, reward }) => {
    const mean = count ? `: ${number(count)} rated, ${percent(reward)} good` : "";
    fill(
      "blame",
      heading(record),
      texts(record),
      quiet(`${record.id} · ${record.tier}-term · importance ${record.importance}`),
      record.kind === "case" && [
        controls(record, rated),
        el("h3", `Its prompt held ${counted(shown.length, "record")}`),
        listed(shown),
      ],
      el("h3", `It was shown to ${counted(used, "answer")}${mean}`),
      listed(answers),
    );
  });
}

function showEvents(events) {
  const change = events.find((event) => event.type !== "READ")?.seq ?? seen.change ?? 0;
  if (seen.change !== null && change !== seen.change) seen.stale = true;
  seen.change = change;
  const newest = events[0]?.seq ?? 0;
  if (newest === seen.event && !byId("events").querySelector(".error")) return;
  seen.event = newest;
  fill("events", events.length ? el("ol", events.map(eventLine)) : quiet("Nothing yet."));
}

function refresh() {
  seen.stale = false;
  return Promise.all([load("queue", {}, showQueue), load("summary", {}, showSummary, "stats")]);
}

// Each option's value is its view's query string, so that no user's id can pass for another view.
function showViews({ start, users }) {
  const option = (label, scope) => new Option(label, new URLSearchParams(scope));
  const select = byId("view");
  const first = start.shared ? { shared: true } : start.user ? { user: start.user } : {};
  const wanted = select.length ? view : first;
  const names = new Set(present([users, wanted.user]));
  if (select.length === names.size + 2) return;
  const group = Object.assign(el("optgroup"), { label: "Users" });
  for (const user of names) group.append(option(user, { user }));
  const shared = option("the shared view", { shared: true });
  select.replaceChildren(option("the anonymous user", {}), shared, group);
  select.value = new URLSearchParams(wanted);
  document.title = start.tenant ? `Memento · ${start.tenant}` : "Memento";
}

function changeView() {
  view = Object.fromEntries(new URLSearchParams(byId("view").value));
  byId("view").blur();
  Object.assign(queue, { answers: [], current: null, controls: null, unfinished: false });
  Object.assign(seen, { event: null, change: null });
  for (const route of Object.keys(latest)) latest[route] = null;
  for (const id of ["stats", "queue-count", "rated", "search", "diagnose", "lost"]) fill(id);
  for (const id of ["queue", "learning", "reliability", "profile"]) fill(id, quiet("Loading…"));
  if (asked.search) search();
  return Promise.all([load("events", {}, showEvents), refresh()]);
}

byId("view").onchange = changeView;

byId("search-form").onsubmit = (event) => {
  event.preventDefault();
  const { query } = event.target;
  asked.search = query.value.trim() ? { query: query.value } : null;
  latest.search = null;
  fill("search", asked.search && quiet("Searching…"));
  if (asked.search) search();
  query.blur();
};

const diagnoseForm = byId("diagnose-form");

diagnoseForm.by.onchange = () => {
  const byKey = diagnoseForm.by.value === "key";
  diagnoseForm.said.hidden = diagnoseForm.said.disabled = !byKey;
  diagnoseForm.subject.placeholder = byKey ? "home/city" : "Where do I live?";
};

diagnoseForm.onsubmit = (event) => {
  event.preventDefault();
  const { by, subject, ...claims } = Object.fromEntries(new FormData(diagnoseForm));
  const given = Object.fromEntries(Object.entries(claims).filter(([, text]) => text.trim()));
  fill("diagnose", quiet("Diagnosing…"));
  load("diagnose", { [by]: subject, ...given }, (found) => fill("diagnose", diagnosed(found)));
};

async function every(seconds, work) {
  for (;;) {
    await pause(seconds);
    if (!document.hidden) await work();
  }
}

await load("views", {}, showViews, "stats");
every(1, () => load("events", {}, showEvents));
every(10, () => load("views", {}, showViews, "stats"));
await changeView();
every(0.5, async () => {
  if (seen.stale) await refresh().then(() => pause(2));
  else if (queue.unfinished) await load("queue", {}, showQueue);
});
