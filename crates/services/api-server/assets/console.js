// @ts-check
// Keeps a page current, and a form from being lost or sent twice. Everything else works without this script.

/** In milliseconds: the least time between two fetches, that between two of a log or while disconnected, and the most. */
const PAUSE = 500;
const POLL = 2000;
const BY_THE_CLOCK = 15000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const connection = /** @type {HTMLElement} */ (document.querySelector("#connection"));
let isStale = false;
let isFetching = false;

/**
 * Whether it is a log that somebody has scrolled up or selected in, whose lines must not move.
 * @param {Element} element
 */
function isBeingRead(element) {
  const selection = getSelection();
  const isSelected = selection?.type === "Range" && element.contains(selection.anchorNode);
  return element.matches(".log") && (element.scrollTop < -1 || isSelected);
}

/**
 * Changes only what differs, so that the focus, the scrolling, a selection and what was typed all stay.
 * @param {ChildNode} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isBeingRead(old)) return void old.setAttribute("data-held", "");
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of Array.from(fresh.attributes)) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [olds, news] = [Array.from(old.childNodes), Array.from(fresh.childNodes)];
  for (const [index, child] of news.entries()) {
    const twin = olds[index];
    if (twin) update(twin, child);
    else old.append(child);
  }
  for (const child of olds.slice(news.length)) child.remove();
}

async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  while (isStale && !document.hidden) {
    isStale = false;
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(BY_THE_CLOCK) }).catch(() => null);
    if (answer?.redirected) return location.reload();
    const text = answer && answer.status < 500 ? await answer.text().catch(() => "") : "";
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
    connection.hidden = fresh !== null;
    if (fresh) update(main, fresh);
    else isStale = true;
    await new Promise((resume) => setTimeout(resume, fresh ? PAUSE : POLL));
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
  for (const name of ["change", "sync", "line", "error"]) stream.addEventListener(name, refresh);
}

listen();
document.addEventListener("visibilitychange", listen);
if ("poll" in main.dataset) setInterval(refresh, POLL);
// A freeze begins with no change to tell of, and a browser gives up a stream that a gateway has refused.
if (main.dataset.stream) setInterval(() => (stream?.readyState === EventSource.CLOSED ? listen() : refresh()), BY_THE_CLOCK);

const form = document.querySelector("form[data-draft]");
/** @returns {HTMLInputElement[]} */
const fields = () => Array.from(form?.querySelectorAll("input:not([type=hidden]), select, textarea:not([data-secret])") ?? []);

/** What was typed is kept while its form is sent, in case that ends at the page for signing in. */
function keepDraft() {
  const values = fields().map((field) => (field.type === "checkbox" ? field.checked : field.value));
  sessionStorage.setItem("draft", JSON.stringify({ address: location.href, values }));
}

function takeDraft() {
  const draft = JSON.parse(sessionStorage.getItem("draft") ?? "null");
  if (!draft) return;
  if (document.querySelector("#sign-in")) return sessionStorage.setItem("draft", JSON.stringify({ ...draft, isLost: true }));
  sessionStorage.removeItem("draft");
  if (!draft.isLost || draft.address !== location.href) return;
  for (const [index, field] of fields().entries()) field[field.type === "checkbox" ? "checked" : "value"] = /** @type {never} */ (draft.values[index]);
}

takeDraft();
let isSent = false;
form?.addEventListener("submit", (event) => {
  if (isSent) return event.preventDefault();
  isSent = true;
  keepDraft();
});
addEventListener("pageshow", () => {
  isSent = false;
});

// A sign-in link has its code in the fragment, so that a program which only fetches the link does not use it up.
const code = new URLSearchParams(location.hash.slice(1)).get("code");
const field = document.querySelector("#sign-in [name=code]");
if (code && field instanceof HTMLInputElement) {
  history.replaceState(null, "", location.pathname);
  field.value = code;
  field.form?.submit();
}
