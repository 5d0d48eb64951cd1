const element = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const SIDES = ["a", "b"];
const authorization = () => ({ Authorization: `Bearer ${location.hash.slice(1)}` });

// For this tab only, so that two raters can share a browser.
let rater = sessionStorage.getItem("rater");
let view = null;
let waiting = false;

async function send(action, fields = {}) {
  if (waiting) return;
  waiting = true;
  try {
    const response = await fetch(`/api/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...authorization() },
      body: JSON.stringify({ rater, ...fields }),
    }).catch(() => {
      throw new Error("the server does not answer. Start it again, and then try once more");
    });
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.message);
    show(reply);
  } catch (error) {
    element("problem").textContent = `${action === "answer" ? "Not saved" : "That failed"}: ${error.message}.`;
    element("problem").hidden = false;
  } finally {
    waiting = false;
  }
}

function show(next) {
  view = next;
  const { question } = view;
  for (const id of ["sign-in", "problem"]) element(id).hidden = true;
  for (const id of ["status", "actions"]) element(id).hidden = false;
  element("question").hidden = !question;
  element("finished").hidden = Boolean(question);
  element("who").textContent = rater;
  element("count").textContent = `${view.done} of ${view.total}`;
  Object.assign(element("progress"), { max: view.total, value: view.done });
  for (const button of all("#actions button")) button.disabled = !(button.id === "undo" ? view.last : question);
  if (!question) return;
  element("situation").textContent = question.situation;
  for (const side of SIDES) element(`plan-${side}`).replaceChildren(...withScreenshots(question[side]));
  element("rubric").replaceChildren(...Object.entries(view.rubric).map(ratingRow));
  document.activeElement.blur();
  scrollTo(0, 0);
}

function withScreenshots(text) {
  return text.split(/^(\[screenshot \w+\])$/m).map((part) => {
    const name = view.question.screenshots.find((known) => part === `[screenshot ${known}]`);
    return name ? screenshot(name) : part;
  });
}

// On a canvas, since an <img> cannot send the token.
function screenshot(name) {
  const canvas = Object.assign(document.createElement("canvas"), { role: "img", ariaLabel: "Screenshot", title: "Click to enlarge or shrink" });
  canvas.addEventListener("click", () => canvas.classList.toggle("enlarged"));
  fetch(`/api/screenshots/${name}`, { headers: authorization() })
    .then((response) => response.blob())
    .then(createImageBitmap)
    .then((picture) => {
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.getContext("2d").drawImage(picture, 0, 0);
    })
    .catch(() => canvas.replaceWith("(a screenshot that could not be loaded)"));
  return canvas;
}

function ratingRow([attribute, meaning]) {
  const row = document.createElement("tr");
  row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: meaning }));
  for (const side of SIDES) {
    const scale = document.createElement("div");
    Object.assign(scale, { className: "scale", role: "group", tabIndex: 0, ariaLabel: `${document.body.dataset.noun} ${side.toUpperCase()} ${meaning}` });
    Object.assign(scale.dataset, { side, attribute });
    for (let stars = 1; stars <= 5; stars++) {
      const button = Object.assign(document.createElement("button"), { textContent: stars, tabIndex: -1 });
      button.addEventListener("click", () => rate(scale, stars === Number(scale.dataset.stars) ? 0 : stars));
      scale.append(button);
    }
    rate(scale, view.question[`ratings_${side}`][attribute] ?? 0);
    row.insertCell().append(scale);
  }
  return row;
}

function rate(scale, stars) {
  scale.dataset.stars = stars;
  all("button", scale).forEach((button, index) => { button.ariaPressed = String(index + 1 === stars); });
}

function answer(winner) {
  const fields = { key: view.question.key, winner, ratings_a: {}, ratings_b: {} };
  for (const { dataset } of all(".scale")) {
    if (Number(dataset.stars)) fields[`ratings_${dataset.side}`][dataset.attribute] = Number(dataset.stars);
  }
  send("answer", fields);
}

function askForName() {
  for (const id of ["status", "actions", "question", "finished"]) element(id).hidden = true;
  element("sign-in").hidden = false;
  element("rater").select();
}

element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("rater", (rater = element("rater").value.trim()));
  send("next");
});
element("who").addEventListener("click", askForName);
element("skip").addEventListener("click", () => send("skip", { key: view.question.key }));
element("undo").addEventListener("click", () => send("undo", { key: view.last }));
for (const button of all("[data-winner]")) {
  // The second click of a double click would answer a pair that nobody has read.
  button.addEventListener("click", (event) => event.detail < 2 && answer(button.dataset.winner));
}

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || element("actions").hidden) return;
  const key = event.key.toLowerCase();
  const scales = all(".scale");
  if (key === "r") {
    element("ratings").open = !element("ratings").open;
    scales[0]?.focus();
  } else if (/^[0-5]$/.test(key) && element("ratings").open && view.question) {
    const scale = event.target.closest(".scale") ?? scales[0];
    rate(scale, Number(key));
    scales[scales.indexOf(scale) + 1]?.focus();
  } else {
    all("[data-key]").find((button) => button.dataset.key === key)?.click();
  }
});

if (rater) send("next");
else askForName();
