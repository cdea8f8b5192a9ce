// Requests to the API, and when to make them. Every URL is relative to the page.

const figuresEvery = 5e3;
const topEvery = 60e3; // the listing walks every entry
const patience = 30e3;

// ask returns a route's answer, or throws an error whose message is fit to show.
async function ask(route, options) {
  const response = await fetch(route, { ...options, signal: AbortSignal.timeout(patience) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const error = new Error(answer?.error ?? `The server's answer, with status ${response.status}, is not from the admin API.`);
  throw Object.assign(error, { refused: response.status >= 400 && response.status < 500 });
}

// repeat runs a job now and then, but not in a hidden tab, and never twice at once. It returns a
// function that runs the job without waiting for its turn.
function repeat(job, interval) {
  let timer, running = Promise.resolve(), queued = false, due = true;
  function run() {
    if (queued) return;
    [queued, due] = [true, false];
    running = running.then(async () => {
      queued = false;
      await job().catch(reportError);
      clearTimeout(timer);
      timer = setTimeout(() => { due = true; runIfDue(); }, interval);
    });
  }
  function runIfDue() {
    if (due && !document.hidden) run();
  }
  document.addEventListener("visibilitychange", runIfDue);
  runIfDue();
  return run;
}

let figures; // the last that arrived

function showConnection(error) {
  const recovered = !error && document.body.classList.contains("outdated");
  document.body.classList.toggle("outdated", Boolean(error));
  byId("status").className = error ? "badge bad" : "badge good";
  fill("status", error ? "Offline" : "Live");
  fill("outage", error && notice("bad", error.message,
    `${figures ? `These figures are from ${clockTime(figures.time)}. ` : ""}The page keeps trying.`));
  if (recovered) refreshTop();
}

const refreshFigures = repeat(async () => {
  try {
    const [stats, history] = await Promise.all([ask("stats"), ask("history")]);
    figures = { stats, history, time: Date.now() };
  } catch (error) {
    showConnection(error);
    if (!figures) for (const id of ["history", "memory", "reasons", "sizing"]) fill(id, empty("No figures yet."));
    return;
  }
  showFigures(figures);
  showConnection();
}, figuresEvery);

const refreshTop = repeat(
  () => ask("entries?sort=hits&limit=10").then(showTop, (error) => fill("top", empty(error.message))),
  topEvery);

byId("refresh").addEventListener("click", () => {
  refreshFigures();
  refreshTop();
});
addEventListener("resize", () => figures && showFigures(figures));
