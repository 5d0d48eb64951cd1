// Runs in a page before its own scripts: what a person can see and reach, and when it is at rest.
(() => {
  const later = window.setTimeout.bind(window);
  const style = window.getComputedStyle.bind(window);
  const edit = document.execCommand.bind(document);
  const SHORT_TIMER = 1000, LONGEST_WAIT = 2000;

  // Work that a person would wait for: short timers, frames, requests and transactions.
  const pending = new Set();
  const begin = () => {
    const work = {};
    pending.add(work);
    return () => pending.delete(work);
  };
  let depthNow = 0;
  function awaitCallbacks(set, clear) {
    const schedule = window[set].bind(window), cancel = window[clear].bind(window);
    window[set] = (action, delay, ...rest) => {
      // A callback that keeps setting the next is a clock, and never ends.
      const depth = depthNow + 1;
      if (typeof action !== "function") return schedule(action, delay, ...rest);
      const id = schedule((...given) => {
        pending.delete(set + id);
        depthNow = depth;
        try { action(...given); } finally { depthNow = 0; }
      }, delay, ...rest);
      if (depth <= 2 && !(delay > SHORT_TIMER)) pending.add(set + id);
      return id;
    };
    window[clear] = id => { pending.delete(set + id); cancel(id); };
  }
  awaitCallbacks("setTimeout", "clearTimeout");
  awaitCallbacks("requestAnimationFrame", "cancelAnimationFrame");
  const wrap = (owner, name, after) => {
    const original = owner[name];
    owner[name] = function (...given) {
      const result = original.apply(this, given);
      after(result, this, given);
      return result;
    };
  };
  const until = (target, ...events) => {
    const end = begin();
    for (const event of events) target.addEventListener(event, end);
  };
  // The two kinds of timer share their numbers, so either function clears both.
  wrap(window, "clearInterval", (_, __, [id]) => pending.delete(`setTimeout${id}`));
  wrap(window, "fetch", reply => { const end = begin(); reply.then(end, end); });
  wrap(XMLHttpRequest.prototype, "send", (_, request) => until(request, "loadend"));
  wrap(IDBFactory.prototype, "open", request => until(request, "success", "error", "blocked"));
  wrap(IDBDatabase.prototype, "transaction", work => until(work, "complete", "abort"));

  window.navigation.addEventListener("navigate", event => {
    // Until the next page comes, unless none does.
    if (!event.destination.sameDocument) later(begin(), LONGEST_WAIT);
  });

  const moving = () => document.getAnimations().some(each =>
    each.playState === "running" && each.effect.getComputedTiming().endTime <= SHORT_TIMER);

  // Gives the page's words, and its width with what it cuts off as well as what it scrolls to.
  async function rest(most) {
    if (document.readyState !== "complete")
      await new Promise(wake => addEventListener("load", wake));
    const deadline = performance.now() + LONGEST_WAIT;
    // Work that began in time is waited for to its end, however busy the machine is.
    let awaited = [...pending];
    do {
      await new Promise(wake => later(wake, pending.size || moving() ? 20 : 0));
      if (performance.now() < deadline) awaited = [...pending];
    } while (awaited.some(work => pending.has(work)) || (performance.now() < deadline && moving()));
    const width = Math.max(document.documentElement.scrollWidth, document.body?.scrollWidth ?? 0);
    return {width, text: text().slice(0, most)};
  }

  const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  function* upFrom(node) { for (; node; node = parentOf(node)) yield node; }
  const holds = (outer, inner) => [...upFrom(inner)].includes(outer);

  // Why no scrolling would bring a box into view, if that is so.
  function outOfSight(element, box) {
    while (style(element).display === "contents") element = parentOf(element);
    if (!element.checkVisibility({opacityProperty: true, visibilityProperty: true}))
      return "hidden";
    if (box.width < 2 || box.height < 2) return "hidden";
    for (const outer of upFrom(element)) {
      if (outer === document.body) break;
      const {overflowX, overflowY, position} = style(outer), edge = outer.getBoundingClientRect();
      if (/auto|scroll/.test(overflowX + overflowY) && edge.height > 1) return null;
      const across = Math.min(box.right, edge.right) - Math.max(box.left, edge.left);
      const down = Math.min(box.bottom, edge.bottom) - Math.max(box.top, edge.top);
      if (overflowX !== "visible" && (across < 2 || down < 2)) return "hidden";
      if (position === "fixed") break;
    }
    return box.right + scrollX <= 0 || box.bottom + scrollY <= 0 ? "off the screen" : null;
  }

  // The words on show, in reading order. What is typed into a field is not among them.
  function text(root = document.documentElement) {
    const range = document.createRange();
    const read = node => {
      if (node.nodeType === 3) {
        if (!node.data.trim()) return " ";
        range.selectNode(node);
        return outOfSight(parentOf(node), range.getBoundingClientRect()) ? "" : node.data;
      }
      if (node.nodeType !== 1 || style(node).display === "none") return "";
      if (node.matches("input, textarea, select")) {
        const shown = node.readOnly && !outOfSight(node, node.getBoundingClientRect());
        return shown ? ` ${node.value} ` : " ";
      }
      const slotted = node.assignedNodes?.();
      const children = slotted?.length ? slotted : (node.shadowRoot ?? node).childNodes;
      const inner = [...children].map(read).join("");
      return node.matches("mark") ? inner : ` ${inner} `;
    };
    return read(root).replace(/\s+/g, " ");
  }

  function aimAt(target, element) {
    target.scrollIntoView({block: "center", inline: "nearest", behavior: "instant"});
    const box = target.getClientRects()[0] ?? target.getBoundingClientRect();
    const problem = outOfSight(target, box);
    if (problem) return {problem};
    const x = box.left + box.width / 2, y = box.top + box.height / 2;
    const top = target.getRootNode().elementFromPoint(x, y);
    if (!top) return {problem: "off the screen"};
    if (holds(element, top) || top.closest("label")?.control === element) return {x, y};
    return {problem: "covered by something else"};
  }

  // A styled checkbox is often invisible, and its label is what gets pressed.
  function reach(element) {
    const own = aimAt(element, element);
    const labels = own.problem && element.matches("[type=checkbox], [type=radio]");
    const other = labels && [...element.labels].map(label => aimAt(label, element));
    const place = (other && other.find(each => !each.problem)) || own;
    const off = element.matches(":disabled, [aria-disabled=true], [readonly]");
    return off && place.problem !== "hidden" ? {problem: "disabled"} : place;
  }

  // The candidates, nearest first to where a row's text is. `row` is a pattern.
  function nearest(elements, row) {
    const pattern = new RegExp(row, "iu"), said = new Map();
    const says = node => {
      if (!said.has(node)) said.set(node, pattern.test(text(node).normalize()));
      return said.get(node);
    };
    const ranked = elements.map(element => {
      const path = [...upFrom(element)], at = path.findIndex(says);
      if (at < 0) return null;
      // Where rows have no element of their own, a control follows its text.
      let before = 0, sibling = path[at - 1];
      while (sibling && !says(sibling)) { sibling = sibling.previousElementSibling; before += 1; }
      return {element, depth: path.length - at, before: sibling ? before : 1e6};
    }).filter(Boolean);
    ranked.sort((a, b) => b.depth - a.depth || a.before - b.before);
    return ranked.slice(0, 1).map(each => each.element);
  }

  // The browser's own editing, which minds a field's type and length, and sends its events.
  function type(field, words) {
    const key = {key: [...words].pop() ?? "Backspace", bubbles: true, composed: true};
    field.focus();
    field.select ? field.select() : getSelection().selectAllChildren(field);
    field.dispatchEvent(new KeyboardEvent("keydown", key));
    // A number field ignores letters, which would leave its old number in place.
    if (!words || field.type === "number") edit("delete");
    if (words) edit("insertText", false, words);
    field.dispatchEvent(new KeyboardEvent("keyup", key));
    field.blur();
  }

  // The first candidate that can be used, with where to press it; else why the first cannot.
  // Any `words` are typed into it, unless it is a field that is set and not typed into.
  function pick(elements, row, words) {
    let refusal = null;
    for (const element of (row ? nearest(elements, row) : elements).slice(0, 50)) {
      const found = {...reach(element), index: elements.indexOf(element)};
      if (found.problem) { refusal ??= found; continue; }
      const typed = words !== null && !/date|time|month|week|range|color/.test(element.type);
      if (typed) type(element, words);
      return {...found, typed, options: [...(element.options ?? [])].map(option => option.label)};
    }
    return refusal;
  }

  function drawing(elements) {
    const shown = elements.filter(each => !outOfSight(each, each.getBoundingClientRect()));
    const pixels = each => [each, ...each.querySelectorAll("canvas, img")]
      .map(part => part.toDataURL?.() ?? part.src ?? "").join();
    return shown.length ? shown.map(each => each.innerHTML + pixels(each)).join() : null;
  }

  Object.defineProperty(window, "__eyes", {value: Object.freeze({rest, pick, drawing})});
})();
