const query = new URLSearchParams(location.search);
const server = query.get("url") ?? "http://127.0.0.1:7520";
const stream = `${server}/api/v1/jobs/${encodeURIComponent(query.get("jid") ?? "")}/events`;
const TYPES = ["reset", "published", "minion-started", "minion-progress", "minion-returned", "timed-out", "minion-stopped", "finished"];

let cursor = "start";

/** @param {MessageEvent<string>} message */
function show(message) {
  cursor = message.lastEventId;
  const event = JSON.parse(message.data);
  const line = document.createElement("li");
  line.textContent = [event.type, event.minion, event.status, event.reason].filter(Boolean).join(" ");
  document.querySelector("ol")?.append(line);
  if (event.job_status) document.querySelector("h1")?.replaceChildren(event.job_status);
}

// After a lost connection EventSource resumes by itself. It gives up at any answer but 200, such as a proxy's 502.
function follow() {
  const events = new EventSource(`${stream}?after=${cursor}`, { withCredentials: true });
  for (const type of TYPES) events.addEventListener(type, show);
  events.addEventListener("error", async () => {
    if (events.readyState !== EventSource.CLOSED) return;
    const answer = await fetch(`${stream}?after=${cursor}`, { method: "HEAD", credentials: "include" }).catch(() => null);
    // 204 says that the job has ended, and that there is no more to tell.
    if (answer?.status === 204) return;
    if (answer && answer.status >= 400 && answer.status < 500) {
      document.querySelector("h1")?.replaceChildren(`refused with ${answer.status}`);
    } else {
      setTimeout(follow, 1000);
    }
  });
}

follow();
