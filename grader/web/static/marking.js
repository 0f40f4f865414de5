// Keys, clicks and saves all go through one queue, so that a key always applies to the answer that the keys before it
// have led to, however fast they come. Pages are made by the server, and swapped in.
"use strict";

const root = document.currentScript.dataset.root;
const $ = (selector) => document.querySelector(selector);
const TYPING = "textarea, select, input:not([type=checkbox])";
const TYPING_PAUSE = 500;

let queue = Promise.resolve();
let waiting = 0;
let failures = 0;
let isUnsaved = false;
let timer;
// Between a key that will move into a field and that move, further keys are the field's text.
let typedAhead = null;
// After a conflict, further keys were meant for the page as it was, and would wipe the message unread.
let areKeysOff = false;

/** A failure drops the steps behind it, which were meant for a page that the TA has not been shown. */
function enqueue(step) {
  const before = failures;
  waiting++;
  document.body.dataset.busy = "";
  queue = queue
    .then(() => before === failures && step())
    .catch((error) => {
      failures++;
      typedAhead = null;
      $("#status").textContent = "";
      warn(error instanceof TypeError ? "Not saved: grade mark is not running. Start it, and open its new address." : error.message);
    })
    .finally(() => --waiting || delete document.body.dataset.busy);
}

function warn(text) {
  $("#alert").textContent = text;
  $("#alert").hidden = !text;
}

async function ask(address, options) {
  const response = await fetch(address, options);
  if (response.ok) return response;
  if (response.status === 403) throw new TypeError();
  const isOurs = response.headers.get("Content-Type").startsWith("text/plain");
  throw Object.assign(new Error(isOurs ? await response.text() : response.statusText), { status: response.status });
}

const post = (path, body) =>
  ask(root + path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

async function show(address, isNew) {
  const response = await ask(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const top = isNew ? 0 : scrollY;
  $("#page").replaceWith(page.querySelector("#page"));
  isUnsaved = false;
  if (isNew) history.pushState(null, "", response.url);
  scrollTo(0, top);
  // Lets the arrow keys and the space bar scroll the answer.
  $("#work")?.focus({ preventScroll: true });
}

async function submit(form) {
  const data = new FormData(form);
  const fields = Object.fromEntries([...data.keys()].filter((name) => name !== "target").map((name) => [name, data.getAll(name)]));
  const targets = data.getAll("target").map((target) => JSON.parse(target));
  try {
    const saved = await (await post("decide", { kind: form.dataset.kind, targets, fields, undo: "undo" in form.dataset })).json();
    warn("");
    return { ...saved, target: targets[0] };
  } catch (error) {
    if (error.status !== 409) throw error;
    const words = form.elements.comment?.value || form.elements.reason?.value;
    areKeysOff = true;
    await show(location.href);
    const advice = "The page now shows what is saved. Keys are off until you click on it.";
    throw new Error(`${error.message} ${advice}${words ? `\nYou had written: ${words}` : ""}`);
  }
}

async function saveMark() {
  clearTimeout(timer);
  if (!isUnsaved) return;
  const form = $("#mark");
  isUnsaved = false;
  $("#status").textContent = "Saving…";
  try {
    const { versions, score, left, target } = await submit(form);
    form.elements.target.value = JSON.stringify(target.with(2, versions[0]));
    $("#score").textContent = score === null ? "–" : Number(score.toFixed(2));
    $("#left").textContent = left;
    $("#changed")?.remove();
    $("#status").textContent = "Saved";
  } catch (error) {
    isUnsaved = form.isConnected;
    throw error;
  }
}

/** Rubric items and a typed score exclude each other. */
async function changeMark(control) {
  const form = control.form;
  const items = [...form.querySelectorAll("[name=item]")];
  const tick = (labels) => items.forEach((item) => (item.checked = labels.includes(item.value)));
  const { score, comment } = form.elements;
  const action = control.dataset.mark;
  if (action === "zero" || (control === score && score.value)) tick([]);
  if (action === "zero") score.value = "0";
  if (action === "full") tick(JSON.parse(control.dataset.items));
  if (action === "full" || control.name === "item") score.value = "";
  if (action === "keep" && form.querySelector(".gone :checked")) {
    score.value = $("#score").textContent;
    tick([]);
  }
  if (action === "comment") {
    const lines = comment.value.split("\n").filter(Boolean);
    comment.value = (lines.includes(control.value) ? lines.filter((line) => line !== control.value) : [...lines, control.value]).join("\n");
  }
  isUnsaved = true;
  await saveMark();
}

/** What a click on a link or a button does, or its key. */
async function activate(control) {
  if (control.closest("#mark")) return changeMark(control);
  await saveMark();
  if (control.href) return show(control.href, true).then(() => warn(""));
  if (control.dataset.post) {
    if (control.dataset.busy) control.textContent = control.dataset.busy;
    await post(control.dataset.post, {});
  } else if (control.form.reportValidity()) {
    await submit(control.form);
  } else return;
  await show(location.href);
  $("#status").textContent = "Saved";
}

const withKey = (key) => [...document.querySelectorAll("[data-key]")].find((control) => control.dataset.key.split(" ").includes(key));

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (areKeysOff || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches(TYPING)) {
    if (target.closest("#mark") && (key === "Escape" || (key === "Enter" && target.name === "score"))) {
      event.preventDefault();
      target.blur();
      enqueue(saveMark);
    }
    return;
  }
  if (typedAhead) {
    event.preventDefault();
    if (key === "Escape" || (key === "Enter" && typedAhead.key === "s")) {
      typedAhead.isDone = true;
      typedAhead = null;
    } else if (key === "Enter") typedAhead.text += "\n";
    else if (key === "Backspace") typedAhead.text = typedAhead.text.slice(0, -1);
    else if (key.length === 1) typedAhead.text += key;
    return;
  }
  if (!(withKey(key) || (waiting && /^\S$/.test(key))) || (event.repeat && !withKey(key)?.href)) return;
  event.preventDefault();
  const ahead = (typedAhead = key === "c" || key === "s" ? { key, text: "" } : null);
  enqueue(async () => {
    const control = withKey(key);
    if (typedAhead === ahead) typedAhead = null;
    if (!control) return;
    if (!ahead) {
      if (control.type === "checkbox") control.checked = !control.checked;
      return activate(control);
    }
    if (!ahead.isDone) control.focus();
    control.setRangeText(ahead.text, key === "s" && ahead.text ? 0 : control.value.length, control.value.length, "end");
    if (ahead.text) await changeMark(control);
    else if (key === "s") control.select();
  });
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button, #mark [name=item]");
  const isOurLink = control?.href?.startsWith(location.origin + root) && !control.target && !control.hash;
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey || (control.href && !isOurLink)) return;
  if (control.type !== "checkbox") event.preventDefault();
  if ("tick" in control.dataset) {
    const boxes = [...control.closest("tr, form").querySelectorAll("[type=checkbox]")];
    const isOn = boxes.some((box) => !box.checked);
    boxes.forEach((box) => (box.checked = isOn));
  } else {
    enqueue(() => control.isConnected && activate(control));
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#mark") || target.type === "checkbox") return;
  if (target.name === "score") target.form.querySelectorAll("[name=item]").forEach((item) => (item.checked = false));
  isUnsaved = true;
  clearTimeout(timer);
  timer = setTimeout(() => enqueue(saveMark), TYPING_PAUSE);
});

document.addEventListener("click", () => (areKeysOff = false));
document.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", () => enqueue(() => saveMark().then(() => show(location.href))));
addEventListener("beforeunload", (event) => (isUnsaved || waiting) && event.preventDefault());
