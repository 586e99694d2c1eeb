// @ts-check
// Fetches the page again when something has changed. Everything else works without this script.

/** The least time between two fetches, and that between two of a log, in milliseconds. */
const PAUSE = 500;
const POLL = 2000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let shown = main.innerHTML;
let isStale = false;
let isFetching = false;

/** @returns {HTMLElement[]} */
const controls = () => Array.from(main.querySelectorAll("a, button, input, summary, [tabindex]"));

/** @returns {Element[]} */
const scrollers = () => Array.from(main.querySelectorAll(".log, .scroll, .events"));

/**
 * Keeps the focus and the scrolling.
 * @param {HTMLElement} fresh
 */
function show(fresh) {
  const isBusy = document.activeElement instanceof HTMLInputElement || getSelection()?.type === "Range";
  if (fresh.innerHTML === shown || isBusy) return;
  shown = fresh.innerHTML;
  const focused = controls().indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const places = scrollers().map((box) => [box.scrollLeft, box.scrollTop]);
  main.replaceChildren(...Array.from(fresh.childNodes));
  controls()[focused]?.focus({ preventScroll: true });
  for (const [index, box] of scrollers().entries()) box.scrollTo(places[index]?.[0] ?? 0, places[index]?.[1] ?? 0);
}

async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  while (isStale && !document.hidden) {
    isStale = false;
    const answer = await fetch(location.href).catch(() => null);
    if (answer?.redirected) return location.reload();
    const text = await answer?.text().catch(() => "");
    const fresh = new DOMParser().parseFromString(text ?? "", "text/html").querySelector("main");
    if (fresh) show(fresh);
    await new Promise((resume) => setTimeout(resume, PAUSE));
  }
  isFetching = false;
}

/** @type {EventSource | undefined} */
let stream;

/** A browser has few connections to one site, so a hidden page gives its own up. */
function listen() {
  stream?.close();
  if (!main.dataset.stream || document.hidden) return;
  stream = new EventSource(main.dataset.stream);
  for (const name of ["change", "sync", "error"]) stream.addEventListener(name, refresh);
}

listen();
document.addEventListener("visibilitychange", listen);
document.addEventListener("focusout", () => stream && refresh());
if ("poll" in main.dataset) setInterval(refresh, POLL);

// A sign-in link has its code in the fragment, so that a program which only fetches the link does not use it up.
const code = new URLSearchParams(location.hash.slice(1)).get("code");
const field = document.querySelector("#sign-in [name=code]");
if (code && field instanceof HTMLInputElement) {
  history.replaceState(null, "", location.pathname);
  field.value = code;
  field.form?.submit();
}
