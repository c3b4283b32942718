// Keeps a page fresh. The server renders everything: an event only says that it is time to fetch the page again.
// The stream is a WebSocket, which does not count toward a browser's six connections per site.

const LEAST_INTERVAL_MS = 250;
const SILENCE_MS = 40_000; // The server sends a heartbeat after 15 s of quiet.

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const indicator = /** @type {HTMLElement} */ (document.getElementById("connection"));

let isConnected = false;
let isBehind = false;
let isRefreshing = false;
let hasFailed = false;

function showConnection() {
  const isLive = isConnected && !hasFailed;
  indicator.className = `connection ${isLive ? "live" : "stale"}`;
  indicator.textContent = isLive ? "● Live" : "○ Stale: reconnecting";
}

/** @param {ParentNode} root */
function localiseTimes(root) {
  const today = new Date().toDateString();
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const dateStyle = time.toDateString() === today ? undefined : "medium";
    element.textContent = time.toLocaleString([], { dateStyle, timeStyle: "medium" });
  }
}

/** @type {(node: Node | null) => string} */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * Makes `old` look like `fresh`, keeping the nodes that both have, and so focus, selection and open sections.
 * @param {Node} old
 * @param {Node} fresh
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
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

async function refresh() {
  isBehind = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isBehind) {
    isBehind = false;
    try {
      const response = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(SILENCE_MS) });
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      localiseTimes(page);
      const fresh = page.getElementById("main");
      if (!fresh) throw new Error("the answer is not one of our pages");
      morph(main, fresh);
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
  const url = new URL(`/ws?${main.dataset.filter}&after=${main.dataset.cursor}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  const reconnect = () => {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    isConnected = false;
    showConnection();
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

localiseTimes(document);
if (main.dataset.cursor) connect();
