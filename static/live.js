// Keeps a page current. The server renders everything: an event only says that it is time to fetch the page again.
// The stream is a WebSocket, which does not count toward a browser's six connections per site.

const LEAST_INTERVAL_MS = 250;
const POLL_MS = 4000; // Some things make no event: a frozen server, a removed job, a new child, a sign of life.
const PRINTING_POLL_MS = 500; // Nor does output.
const STALE_MS = 8000;
const POINTER_MS = 20_000; // After this long at rest, the pointer no longer shows where the reader is.

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const indicator = /** @type {HTMLElement} */ (document.getElementById("connection"));
const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

let answeredAt = Date.now();
let pointerMovedAt = 0;
let isBehind = false;
let isRefreshing = false;
let hasEnded = false;

// ---------------------------------------------------------------- times

/** Such as 2026-01-31 12:00:00, which the list's filters also take. */
const timeFormat = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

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

/** @type {(element: Element, text: string) => void} */
const setText = (element, text) => void (element.textContent !== text && (element.textContent = text));

const isLive = () => !hasEnded && Date.now() - answeredAt < STALE_MS;

/** @param {HTMLElement} root */
function showTimes(root) {
  const today = timeFormat.format(Date.now()).replace(/ .*/, " ");
  for (const time of root.querySelectorAll("time")) setText(time, timeFormat.format(new Date(time.dateTime)).replace(today, ""));
  // A clock that went on ticking would make a stale page look live.
  if (!isLive()) return;
  // Deadlines are on the server's clock.
  const now = Date.parse(root.dataset.now ?? "") + Date.now() - answeredAt;
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(".ticking"))) {
    const { since, until } = element.dataset;
    setText(element, duration(since ? now - Date.parse(since) : Date.parse(until ?? "") - now));
  }
}

// ---------------------------------------------------------------- patching the page

/** @type {(node: Node | null) => string} */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** @type {(node: ChildNode) => ChildNode | null} */
function removeAndGoOn(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/**
 * Makes `old` equal to `fresh`, keeping the nodes that both have, and so focus, selection and open sections.
 * @type {(old: Node, fresh: Node) => void}
 */
function morph(old, fresh) {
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

  const keyed = new Map(Array.from(old.children).filter(idOf).map((child) => [child.id, child]));
  const wanted = new Set(Array.from(fresh.children, idOf));
  for (const [id, child] of keyed) if (!wanted.has(id)) child.remove();
  let next = old.firstChild;
  // A copy, because nodes that are new move out of `fresh`.
  for (const child of Array.from(fresh.childNodes)) {
    const isLikeNext = !idOf(next) && next?.nodeName === child.nodeName;
    const match = idOf(child) ? keyed.get(idOf(child)) : isLikeNext ? next : null;
    // Moving a node would end a selection in it, so the nameless ones before it make way instead.
    while (match && next && next !== match && !idOf(next)) next = removeAndGoOn(next);
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
  while (next) next = removeAndGoOn(next);
}

/** What the reader is on, if that is on the screen: a selection, the keyboard's focus, or what the pointer is on. */
function readersPlace() {
  const selected = getSelection()?.isCollapsed ? null : getSelection()?.anchorNode?.parentElement;
  const pointed = Date.now() - pointerMovedAt < POINTER_MS ? Array.from(main.querySelectorAll("[id]:hover")).at(-1) : null;
  const isOnScreen = (/** @type {DOMRect} */ box) => box.bottom > 0 && box.top < innerHeight;
  const place = [selected, main.querySelector(":focus-visible"), pointed].find((one) => one && isOnScreen(one.getBoundingClientRect()));
  // A log scrolls by itself.
  return place?.closest("#log") ?? place;
}

/**
 * Patches the page, and keeps the reader's place in it.
 * @param {Element} fresh
 */
function patch(fresh) {
  const place = readersPlace();
  const top = place?.getBoundingClientRect().top ?? 0;
  const focused = /** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll(":focus-within"));
  // Room to scroll into, on a page that is shorter than the window.
  document.body.style.paddingBottom = place ? "100vh" : "";
  morph(main, fresh);
  if (place?.isConnected) scrollBy(0, place.getBoundingClientRect().top - top);
  // If what had the focus has moved or gone, the nearest thing that is left gets it.
  if (focused.length > 0 && !main.matches(":focus-within")) {
    const nearest = Array.from(focused).findLast((one) => one.isConnected) ?? main;
    if (nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
}

// ---------------------------------------------------------------- a minion's output

const isPinned = new URLSearchParams(location.search).has("from");

/** The log, if the reader has scrolled up in it. */
function scrolledLog() {
  const log = document.getElementById("log");
  return log && log.scrollHeight - log.scrollTop - log.clientHeight > 30 ? log : null;
}

const showEndOfLog = () => isPinned || document.getElementById("log")?.scrollTo(0, 1e9);

// ---------------------------------------------------------------- following the server

function showConnection() {
  if (hasEnded) return;
  indicator.className = `connection ${isLive() ? "live" : "stale"}`;
  setText(indicator, isLive() ? "● Live" : `○ Stale since ${timeFormat.format(new Date(main.dataset.now ?? ""))}: reconnecting`);
}

async function fetchAndPatch() {
  const headers = { Accept: "text/html", "X-Jobtide-Refresh": "1" };
  // The lines that the reader has scrolled up to must not make way for new ones.
  const first = isPinned ? null : scrolledLog()?.dataset.first;
  const response = await fetch(first ? `?from=${first}` : location.href, { headers, signal: AbortSignal.timeout(30_000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("main");
  // A proxy's 401 has no page of ours, and only a reload lets it ask in its own way.
  if (response.status === 401 && !fresh) return location.reload();
  if (!fresh || ![200, 401, 404].includes(response.status)) throw new Error(`the server answered ${response.status}`);
  hasEnded = !response.ok;
  document.title = page.title;
  if (response.status === 401) {
    // This answer says why the sign-in has ended. After a reload, the browser would look like a new one.
    document.body.replaceWith(page.body);
    scrollTo(0, 0);
  } else if (response.status === 404) {
    indicator.className = "connection stale";
    indicator.textContent = "○ Gone: this job is no longer kept";
  } else {
    answeredAt = Date.now();
    showTimes(fresh);
    const isFollowing = !scrolledLog();
    patch(fresh);
    if (isFollowing) showEndOfLog();
  }
}

async function refresh() {
  isBehind = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isBehind && !hasEnded) {
    isBehind = false;
    await fetchAndPatch().catch(() => (answeredAt = 0));
    showConnection();
    await new Promise((resolve) => setTimeout(resolve, LEAST_INTERVAL_MS));
  }
  isRefreshing = false;
}

// Starts from the cursor of what is on the screen, so nothing falls between the page and the stream.
function connect() {
  if (hasEnded) return;
  const socket = new WebSocket(new URL(`../ws?${main.dataset.filter}&after=${main.dataset.cursor}`, import.meta.url.replace("http", "ws")));
  socket.onmessage = ({ data }) => (JSON.parse(data).seq || !isLive()) && refresh();
  socket.onclose = () => {
    // A browser does not say why a handshake failed, but a fetch does.
    refresh();
    setTimeout(connect, 500 + Math.random() * 1500);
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

/** @type {(filters: FormData | URLSearchParams) => boolean} */
const lacksZone = (filters) => Boolean(filters.get("since") || filters.get("until")) && !filters.get("tz");

// The list's times are in the reader's zone, and its URL says so, for whoever is sent that.
const zoneField = main.querySelector("[name=tz]");
zoneField?.setAttribute("placeholder", zone);
main.addEventListener("formdata", ({ formData }) => lacksZone(formData) && formData.set("tz", zone));
const query = new URLSearchParams(location.search);
if (zoneField && lacksZone(query)) {
  query.set("tz", zone);
  location.replace(`?${query}`);
}
setText(/** @type {Element} */ (document.getElementById("zone")), zone);

document.documentElement.classList.add("scripted");
main.addEventListener("click", ({ target }) => target instanceof Element && target.matches("[data-copy]") && copy(target));
addEventListener("pointermove", () => (pointerMovedAt = Date.now()));
// Back may bring the page back as it was left, with the next page's filters typed in.
addEventListener("pageshow", ({ persisted }) => persisted && main.querySelector("form")?.reset());
showEndOfLog();
showTimes(main);
setInterval(() => showTimes(main), 1000);
if (main.dataset.cursor) {
  connect();
  showConnection();
  setInterval(showConnection, 500);
  setInterval(() => document.hidden || refresh(), POLL_MS);
  setInterval(() => !document.hidden && isLive() && "printing" in main.dataset && refresh(), PRINTING_POLL_MS);
  document.addEventListener("visibilitychange", refresh);
}
