// Keeps the page current without moving the reader, and runs its filter, sorting and copy buttons.
//
// The server renders everything. An update fetches this same page, gives the copy the reader's
// filter, order and open details, and then changes only what differs.

const REFRESH_MS = 2000;
const HIDDEN_REFRESH_MS = 15000;
const TIMEOUT_MS = 8000;
const STUCK_AFTER_MS = 15000;
const COPIED_MS = 1500;
const FIRST_ROWS = 12;

/** What the reader has asked of the table of patterns. "rank" is the server's order. */
const table = { filter: "", key: "rank", descending: false, all: false };

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
const all = (root, selector) => Array.from(root.querySelectorAll(selector));

/** @param {string} words For screen readers. */
function speak(words) {
  document.getElementById("spoken")?.replaceChildren(words);
}

/** @param {Document} page Its patterns are filtered, sorted and cut as `table` says. */
function arrange(page) {
  const rows = all(page, "#pattern-rows > tr");
  const collator = new Intl.Collator("en", { numeric: true });
  rows.sort((one, other) => {
    const order = collator.compare(one.dataset[table.key] ?? "", other.dataset[table.key] ?? "");
    return (table.descending ? -order : order) || Number(one.dataset.rank) - Number(other.dataset.rank);
  });
  page.getElementById("pattern-rows")?.append(...rows);

  const terms = table.filter.toLowerCase().split(/\s+/);
  const matching = rows.filter((row) => {
    const text = (row.textContent ?? "").toLowerCase();
    return terms.every((term) => text.includes(term));
  });
  // A row that is being read stays, wherever its count takes it.
  const shown = matching.filter((row, index) => table.all || index < FIRST_ROWS || row.querySelector("[open]"));
  for (const row of rows) row.hidden = !shown.includes(row);

  const tally = table.filter ? `${matching.length} of ${rows.length} match.` : `${shown.length} of ${rows.length}.`;
  page.getElementById("shown")?.replaceChildren(tally);
  for (const button of all(page, "#more")) {
    button.hidden = matching.length <= FIRST_ROWS;
    button.textContent = table.all ? "Show fewer" : `Show all ${matching.length}`;
  }
  for (const button of all(page, "[data-sort]")) {
    const direction = table.descending ? "descending" : "ascending";
    button.parentElement?.setAttribute("aria-sort", button.dataset.sort === table.key ? direction : "none");
  }
}

/** @param {string} key */
function sortBy(key) {
  table.descending = table.key === key ? !table.descending : key !== "component";
  table.key = key;
  arrange(document);
}

/** @param {HTMLElement} button */
async function copy(button) {
  const code = button.closest("[data-copyable]")?.querySelector("code");
  if (!code) return;
  let copied = true;
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
  } catch {
    // Plain HTTP has no clipboard API. If this fails too, the text is left selected.
    getSelection()?.selectAllChildren(code);
    copied = document.execCommand("copy");
    if (copied) getSelection()?.removeAllRanges();
  }
  button.dataset.copied = copied ? "Copied" : "Press Ctrl-C";
  speak(button.dataset.copied);
  setTimeout(() => delete button.dataset.copied, COPIED_MS);
}

/** Unfolds the incident that the address names. */
function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) {
    target.open = true;
    target.scrollIntoView();
  }
}

/**
 * Makes `node` like `model`, keeping every node that it can.
 * @param {Node} node
 * @param {Node} model
 * @param {Map<string, Element>} known The page's elements by id, wherever they were.
 */
function patch(node, model, known) {
  if (node.isEqualNode(model)) return;
  if (!(node instanceof Element && model instanceof Element)) {
    // Log text that is selected is about to be copied. Anything else must stay true.
    const selection = getSelection();
    const isSelected = selection?.isCollapsed === false && selection.containsNode(node, true);
    if (!(isSelected && node.parentElement?.closest("code"))) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name) && name !== "data-copied") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }

  /** @type {(child: Node) => string} */
  const idOf = (child) => (child instanceof Element ? child.id : "");
  const spare = [...node.childNodes].filter((child) => !idOf(child));
  const pairs = [...model.childNodes].map((wanted) => {
    if (idOf(wanted)) return { wanted, child: known.get(idOf(wanted)) ?? wanted.cloneNode(false) };
    const index = spare.findIndex((child) => child.nodeName === wanted.nodeName);
    return { wanted, child: index < 0 ? wanted.cloneNode(false) : spare.splice(index, 1)[0] };
  });
  const kept = new Set(pairs.map(({ child }) => child));
  for (const child of [...node.childNodes]) if (!kept.has(child)) child.remove();

  let next = node.firstChild;
  for (const { wanted, child } of pairs) {
    // Whitespace gives way, so that an element is moved only when the order has changed.
    while (next instanceof Text && child instanceof Element && child.parentNode === node) next = next.nextSibling;
    if (next && child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
    patch(child, wanted, known);
  }
}

/**
 * Runs `change`, then puts back the scroll position, the focus and the selection.
 * @param {() => void} change
 */
function keepingPlace(change) {
  const { activeElement } = document;
  const selection = getSelection();
  const selected = selection?.isCollapsed === false ? selection.getRangeAt(0) : undefined;
  const ends = selected && {
    start: selected.startContainer,
    from: selected.startOffset,
    end: selected.endContainer,
    to: selected.endOffset,
    text: selected.toString(),
  };
  // At the very top the reader wants to see what is new, so nothing is held in place.
  const landmarks = all(document, "section:not(#leading, #others), .incident")
    .map((element) => ({ element, box: element.getBoundingClientRect() }))
    .filter(({ box }) => scrollY > 0 && box.bottom > innerHeight / 4);

  change();

  const landmark = landmarks.find(({ element }) => element.isConnected);
  if (landmark) scrollBy(0, landmark.element.getBoundingClientRect().top - landmark.box.top);
  if (activeElement instanceof HTMLElement && activeElement !== document.activeElement) {
    activeElement.focus({ preventScroll: true });
  }
  if (ends && selected.toString() !== ends.text && ends.start.isConnected && ends.end.isConnected) {
    /** @type {(node: Node, offset: number) => number} */
    const within = (node, offset) => Math.min(offset, node.nodeValue?.length ?? node.childNodes.length);
    selection?.setBaseAndExtent(ends.start, within(ends.start, ends.from), ends.end, within(ends.end, ends.to));
  }
}

/** @param {Document} fresh */
function show(fresh) {
  const [page, model] = [document, fresh].map((root) => root.getElementById("page"));
  if (!page || !model) throw new Error("something else answered");
  // After an upgrade the markup may no longer suit this style and script.
  const [running, served] = [document, fresh].map((root) => all(root, "style, script").map((it) => it.textContent));
  if (!served.every((text) => running.includes(text))) location.reload();

  const known = new Map(all(page, "[id]").map((element) => [element.id, element]));
  for (const details of all(model, "details")) {
    const old = known.get(details.id);
    const becamePressing = details.hasAttribute("data-pressing") && !old?.hasAttribute("data-pressing");
    if (old && !becamePressing) details.toggleAttribute("open", old.hasAttribute("open"));
  }
  arrange(fresh);
  keepingPlace(() => patch(page, model, known));

  if (document.title !== fresh.title) speak(fresh.title);
  document.title = fresh.title;
  const [icon, freshIcon] = [document, fresh].map((root) => root.getElementById("icon"));
  if (icon && freshIcon) patch(icon, freshIcon, known);
}

/** @param {string} trouble Why the page is out of date, or nothing if it is current. */
function setOutdated(trouble) {
  const notice = document.getElementById("outdated");
  if (!notice) return;
  const since = document.getElementById("clock")?.textContent;
  const words = trouble && `${trouble} This page is from ${since} and may no longer be true. Still trying.`;
  if (notice.textContent !== words) notice.textContent = words;
  notice.hidden = !trouble;
  if (trouble) document.title = "Out of date · klogwatch";
}

/** Resolves when the next update is due, or the tab is looked at again. */
function nextUpdate() {
  return new Promise((resolve) => {
    setTimeout(resolve, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
    document.onvisibilitychange = resolve;
  });
}

const takenAt = () => document.getElementById("page")?.dataset.takenAt;

async function follow() {
  // Not a relative URL: fetch refuses one when the address holds a password.
  const address = location.origin + location.pathname + location.search;
  let advanced = performance.now();
  for (;;) {
    await nextUpdate();
    const before = takenAt();
    try {
      const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (!response.ok) {
        setOutdated(`klogwatch is not answering (HTTP ${response.status}).`);
        continue;
      }
      show(new DOMParser().parseFromString(await response.text(), "text/html"));
      if (takenAt() !== before) advanced = performance.now();
      const stuck = performance.now() - advanced > STUCK_AFTER_MS;
      setOutdated(stuck ? "klogwatch answers, but has stopped reading." : "");
    } catch {
      setOutdated("klogwatch is not answering.");
    }
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.matches(".copy")) copy(button);
  if (button?.dataset.sort) sortBy(button.dataset.sort);
  if (button?.id === "more") {
    table.all = !table.all;
    arrange(document);
  }
});
document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement) table.filter = target.value.trim();
  arrange(document);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.getElementById("filter")?.focus();
});
addEventListener("hashchange", revealTarget);

document.documentElement.classList.add("scripted");
arrange(document);
revealTarget();
if (takenAt()) follow();
