// Keeps a page fresh. The server renders everything: an event only says that it is time to fetch the page again.
// The stream is a WebSocket, which does not count toward a browser's six connections per site.

const LEAST_INTERVAL_MS = 250;
const POLL_MS = 5000; // Some things change without an event, such as when a minion was last heard.
const SILENCE_MS = 40_000; // The server sends a heartbeat after 15 s of quiet.
const HOLD_MS = 20_000; // How long after the reader last moved a list stays still for them.

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const indicator = /** @type {HTMLElement} */ (document.getElementById("connection"));

let isConnected = false;
let isBehind = false;
let isRefreshing = false;
let hasFailed = false;
let isHolding = false;
let isSignedOut = false;
let readerMovedAt = -Infinity;

// ---------------------------------------------------------------- times

/** The server's clock less ours, as deadlines are on the server's. */
let clockOffset = Date.parse(main.dataset.now ?? "") - Date.now();

/** @param {number} ms */
function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  /** @type {(large: number, unit: string, small: number, smallUnit: string) => string} */
  const two = (large, unit, small, smallUnit) => `${Math.floor(large)} ${unit}${small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : ""}`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return two(seconds / 60, "min", seconds % 60, "s");
  if (seconds < 86_400) return two(seconds / 3600, "h", (seconds / 60) % 60, "min");
  return two(seconds / 86_400, "d", (seconds / 3600) % 24, "h");
}

/** @param {ParentNode} root */
function tick(root) {
  const now = Date.now() + clockOffset;
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(".ticking"))) {
    const { since, until } = element.dataset;
    const text = duration(since ? now - Date.parse(since) : Date.parse(until ?? "") - now);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @param {ParentNode} root */
function showTimes(root) {
  const today = new Date().toDateString();
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const dateStyle = time.toDateString() === today ? undefined : "short";
    element.textContent = time.toLocaleString([], { dateStyle, timeStyle: "medium" });
    element.title = time.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
  }
  tick(root);
}

// ---------------------------------------------------------------- patching the page

/** @type {(node: Node | null) => string} */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** What the reader is on: the element that has the keyboard or a selection, or else is under the pointer. */
function readerIsOn() {
  const selection = getSelection();
  const selected = selection && !selection.isCollapsed ? selection.anchorNode?.parentElement : null;
  const isActive = performance.now() - readerMovedAt < HOLD_MS;
  const pointed = isActive ? Array.from(main.querySelectorAll("[id]:hover")).at(-1) : null;
  return main.querySelector(":focus-visible") ?? (selected && main.contains(selected) ? selected : pointed) ?? null;
}

/**
 * Makes `old` look like `fresh`, keeping the nodes that both have, and so focus, selection and open sections.
 * @param {Node} old
 * @param {Node} fresh
 * @param {Element | null} reader
 */
function morph(old, fresh, reader) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }

  // In a list that the reader is on, rows change in place, none goes, and new ones come only below theirs.
  // Elsewhere only theirs is kept.
  const isHeld = old.hasAttribute("data-rows") && old.contains(reader);
  const keyed = new Map(Array.from(old.children).filter(idOf).map((child) => [child.id, child]));
  const wanted = new Set(Array.from(fresh.children, idOf));
  for (const [id, child] of keyed) {
    if (wanted.has(id)) continue;
    if (isHeld || child.contains(reader)) {
      child.classList.add("gone");
      isHolding = true;
    } else {
      child.remove();
    }
  }
  if (isHeld) {
    /** @type {Element | null} */
    let belowReader = null;
    for (const child of Array.from(fresh.children)) {
      const match = keyed.get(child.id);
      if (match) morph(match, child, reader);
      else if (belowReader) belowReader.after(child);
      else isHolding = true;
      if (belowReader || match?.contains(reader)) belowReader = match ?? child;
    }
    return;
  }

  let next = old.firstChild;
  const passKept = () => {
    while (next && idOf(next) && !wanted.has(idOf(next))) next = next.nextSibling;
  };
  // A copy, because nodes that are new move out of `fresh`.
  for (const child of Array.from(fresh.childNodes)) {
    passKept();
    const isLikeNext = !idOf(next) && next?.nodeName === child.nodeName;
    const match = idOf(child) ? keyed.get(idOf(child)) : isLikeNext ? next : null;
    // Moving a node would take the focus from it, so the nameless ones before it make way instead.
    while (match && next && next !== match && !idOf(next)) next = removeAndGoOn(next);
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child, reader);
  }
  for (passKept(); next; passKept()) next = removeAndGoOn(next);
}

/** @param {ChildNode} node */
function removeAndGoOn(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/**
 * Patches the page, and scrolls by whatever came or went above the reader.
 * @param {Element} fresh
 */
function patch(fresh) {
  const reader = readerIsOn();
  const before = reader?.getBoundingClientRect().top ?? 0;
  isHolding = false;
  // Room to scroll into, on a page that is shorter than the window.
  document.body.style.paddingBottom = reader ? "100vh" : "";
  morph(main, fresh, reader);
  if (reader?.isConnected) scrollBy(0, reader.getBoundingClientRect().top - before);
}

// ---------------------------------------------------------------- following the stream

function showConnection() {
  const state = !isConnected || hasFailed ? "stale" : isHolding ? "held" : "live";
  const text = { live: "● Live", held: "● Live, with rows held still", stale: "○ Stale: reconnecting" }[state];
  indicator.className = `connection ${state}`;
  if (indicator.textContent !== text) indicator.textContent = text;
}

/**
 * This answer says why the sign-in has ended. After a reload, a browser that has signed out would look like a new one.
 * @param {Document} page
 */
function showSignIn(page) {
  isSignedOut = true;
  document.title = page.title;
  document.body.replaceWith(page.body);
  scrollTo(0, 0);
}

async function refresh() {
  isBehind = true;
  if (isRefreshing || isSignedOut) return;
  isRefreshing = true;
  while (isBehind) {
    isBehind = false;
    try {
      const headers = { Accept: "text/html", "X-Jobtide-Refresh": "1" };
      const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(SILENCE_MS) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.getElementById("main");
      // A proxy's 401 has no page of ours, and only a reload lets it ask in its own way.
      if (response.status === 401) return page.getElementById("with-token") ? showSignIn(page) : location.reload();
      if (!response.ok || !fresh) throw new Error(`the server answered ${response.status}`);
      clockOffset = Date.parse(fresh.dataset.now ?? "") - Date.now();
      showTimes(page);
      patch(fresh);
      document.title = page.title;
      hasFailed = false;
    } catch {
      hasFailed = isBehind = true;
    }
    showConnection();
    await new Promise((resolve) => setTimeout(resolve, hasFailed ? 2000 : LEAST_INTERVAL_MS));
  }
  isRefreshing = false;
}

// Starts from the cursor of what is on the screen, so nothing falls between the page and the stream.
function connect() {
  if (isSignedOut) return;
  const url = new URL(`../ws?${main.dataset.filter}&after=${main.dataset.cursor}`, import.meta.url);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  const reconnect = () => {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    isConnected = false;
    showConnection();
    // A browser does not say why a handshake failed, but a fetch does.
    refresh();
    setTimeout(connect, 500 + Math.random() * 1500);
  };
  let watchdog = setTimeout(reconnect, SILENCE_MS);
  socket.onclose = reconnect;
  socket.onmessage = (message) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(reconnect, SILENCE_MS);
    const event = JSON.parse(message.data);
    if (event.type === "ready") {
      isConnected = true;
      showConnection();
    } else if (event.seq || event.type === "reset") {
      refresh();
    }
  };
}

// ---------------------------------------------------------------- start

/** @param {Element} button */
async function copy(button) {
  const list = /** @type {Element} */ (button.previousElementSibling);
  getSelection()?.selectAllChildren(list);
  // The clipboard is closed to a page that came over plain HTTP from another machine.
  const copied = await navigator.clipboard?.writeText(list.textContent ?? "").then(() => true, () => false);
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
}

document.documentElement.classList.add("scripted");
main.addEventListener("click", ({ target }) => target instanceof Element && target.matches("[data-copy]") && copy(target));
addEventListener("pointermove", () => (readerMovedAt = performance.now()));
showTimes(document);
if (main.dataset.cursor) {
  connect();
  setInterval(() => {
    // A clock that went on ticking would make a stale page look live.
    if (isConnected) tick(main);
    if (isHolding && !readerIsOn()?.closest("[data-rows], .gone")) refresh();
  }, 1000);
  setInterval(() => isConnected && !document.hidden && main.hasAttribute("data-poll") && refresh(), POLL_MS);
}
