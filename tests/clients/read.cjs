// Follows the events with one library, which resumes by itself, and prints each as one line.
// Usage: node read.cjs eventsource|event-source-polyfill URL

const [library, url] = process.argv.slice(2);
const { EventSource, EventSourcePolyfill } = require(library);

const source = new (EventSourcePolyfill ?? EventSource)(`${url}/events?after=start`);
for (const type of ["published", "minion-returned", "finished"]) {
  source.addEventListener(type, ({ data }) => console.log(data));
}
// The libraries' own timers do not keep the process alive while the server is away.
setTimeout(() => process.exit(1), 180_000);
