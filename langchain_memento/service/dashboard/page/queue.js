// The queue of unrated answers, and rating by keyboard.

const queue = { answers: [], current: null, controls: null, unfinished: false };

function controls(record, afterwards) {
  const box = Object.assign(el("textarea"), { placeholder: "A good answer", rows: 2, dir: "auto" });
  const hint = quiet(el("kbd", "Enter"), " saves, ", el("kbd", "Esc"), " cancels");
  const save = button("button", () => rate(0, box.value), "Save");
  const editor = Object.assign(el("div.editor", box, el("div.row", save, hint)), { hidden: true });
  const problem = el("p.error");
  const whose = view;
  let busy = false;

  async function rate(reward, correction) {
    if (busy) return;
    busy = true;
    try {
      const rated = await api("feedback", {}, { id: record.id, reward, correction });
      if (view === whose) afterwards(rated);
    } catch (error) {
      problem.textContent = error.message;
    }
    busy = false;
  }

  function correct() {
    editor.hidden = false;
    box.focus();
  }

  box.setAttribute("aria-label", "Correction");
  box.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") editor.hidden = true;
    else if (event.key === "Enter" && !event.shiftKey) rate(0, box.value);
    else return;
    event.preventDefault();
  };
  const action = (key, spec, act, label) => {
    const made = button(spec, act, label, " ", el("kbd", key.toUpperCase()));
    made.dataset.key = key;
    return made;
  };
  const buttons = el(
    "div.row",
    action("g", "button.good", () => rate(1), "Good"),
    action("b", "button.bad", () => rate(0), "Bad"),
    action("c", "button", correct, "Write a correction"),
  );
  return el("div.controls", buttons, editor, problem);
}

function afterRating(record) {
  fill("rated", "Saved: ", rating(record), " ", idLink(record.id), " Open it to change that.");
  queue.answers = queue.answers.filter((one) => one.record.id !== record.id);
  select(queue.answers.includes(queue.current) ? queue.current : queue.answers[0]);
  if (asked.search) search();
  refresh();
}

function opinion({ record, best }) {
  if (!best || best.confidence < 0.2) return quiet("Memory has no good case for this question.");
  const confidence = `(confidence ${percent(best.confidence)})`;
  if (best.answer === record.output) return quiet(`Memory would say the same ${confidence}.`);
  return el("p.quiet.opinion", `Memory would say ${confidence}: `, el("q", best.answer));
}

function select(answer) {
  if (answer?.record.id !== queue.current?.record.id) {
    queue.controls = answer && controls(answer.record, afterRating);
  }
  queue.current = answer;
  fill("queue", queue.answers.map((one) => (one === answer ? card(one) : waiting(one))));
}

function card(answer) {
  const { record, sureness, before } = answer;
  return el(
    "article.card",
    heading(record, `${percent(sureness)} sure`),
    before.length > 0 && el("dl.quiet", before.map((turn) => said(turn.speaker, turn.text))),
    texts(record),
    record.steps && el("dl.quiet", said("Steps", JSON.stringify(record.steps))),
    opinion(answer),
    queue.controls,
  );
}

function waiting(answer) {
  const question = el("span.clip", answer.record.input.slice(0, 200));
  const sure = el("span.quiet.figure", percent(answer.sureness));
  return button("button.waiting", () => select(answer), question, bar(answer.sureness), sure);
}

function showQueue({ answers, weighed, total }) {
  queue.unfinished = weighed < total;
  const progress = queue.unfinished ? ` (${number(weighed)} weighed so far)` : "";
  fill("queue-count", total > 0 && `${number(total)}, least sure first${progress} · J K to move`);
  if (queue.controls?.querySelector("textarea:focus")) return;
  // The answer on show stays there, so that a key never rates one that has not been read.
  const place = Math.max(queue.answers.indexOf(queue.current), 0);
  const same = answers.find((one) => one.record.id === queue.current?.record.id);
  const kept = same ?? (answers.length < total && queue.current);
  const others = answers.filter((one) => one !== same);
  queue.answers = kept ? others.toSpliced(place, 0, kept) : answers;
  select(kept || answers[0]);
  if (!total) fill("queue", quiet("Nothing waits. Answers stored with record() come here."));
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const dialog = byId("record").open && byId("record");
  const actions = (dialog || byId("queue")).querySelectorAll("[data-key]");
  const action = [...actions].find((one) => one.dataset.key === key);
  const next = queue.answers[queue.answers.indexOf(queue.current) + { j: 1, k: -1 }[key]];
  if (action && !event.repeat) action.click();
  else if (next && !dialog) select(next);
  else if (key === "/" && !dialog) byId("search-form").query.focus();
  else return;
  event.preventDefault();
});
