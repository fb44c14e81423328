// Keeps <main> equal to the server's latest render, and submits forms. Every page also works without this file.
//
// data-refresh="SECONDS"  on <main>: the refresh interval
// data-key="KEY"          on an element that can appear, disappear or move: its identity among its siblings
// data-in-place           on a form: it is posted without navigation
// data-confirm="TEXT"     on a form or its submit button: the user confirms TEXT first
const LIVE_TIMEOUT_MS = 5000; // the maximum age of a render that is labelled "Live"
const MAX_REFRESH_DELAY_MS = 3000;
const REFRESH_TIMEOUT_MS = 10000;
const SUBMIT_TIMEOUT_MS = 30000;
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_RADIUS_PX = 16;
const NO_RESPONSE_MESSAGE = "The front or Redis does not respond; this page shows the last known state.";

const main = document.querySelector("main");
const liveBadge = document.getElementById("pulse");
const toast = document.getElementById("toast");

// Patching. A node that matches one of the new render is updated in place, which preserves its focus, scroll
// position, selection and unsubmitted input. None of those prevents an update.

// Returns what node submits if it is a control. A control that submits something else must not inherit its state.
function getControlIdentity(node) {
  const getAttributes = (...names) => names.map((name) => node.getAttribute(name));
  if (node.matches("form")) return [getAttributes("action"), [...node.querySelectorAll("[type=hidden]")].map(getControlIdentity)];
  if (node.matches("button, [type=hidden], [type=checkbox], [type=radio]")) return getAttributes("type", "name", "value", "formaction");
  return getAttributes("type", "name");
}

function getKey(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return JSON.stringify([node.nodeName, node.getAttribute("data-key"), getControlIdentity(node)]);
}

// Replaces only the range that differs, so that a selection outside it is preserved.
function patchText(node, text) {
  const oldText = node.data;
  const maxLength = Math.min(oldText.length, text.length);
  let prefixLength = 0;
  let suffixLength = 0;
  while (prefixLength < maxLength && oldText[prefixLength] === text[prefixLength]) prefixLength++;
  while (prefixLength + suffixLength < maxLength && oldText.at(-1 - suffixLength) === text.at(-1 - suffixLength)) suffixLength++;
  node.replaceData(prefixLength, oldText.length - prefixLength - suffixLength, text.slice(prefixLength, text.length - suffixLength));
}

// Copies attribute nodes, which keeps the namespace and case of SVG attributes. The user controls "open".
function patchAttributes(node, next) {
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open" || node.getAttribute(name) === next.getAttribute(name)) continue;
    if (next.hasAttribute(name)) node.setAttributeNode(next.getAttributeNode(name).cloneNode());
    else node.removeAttribute(name);
  }
}

function patchChildren(parent, next) {
  const unmatched = Map.groupBy(parent.childNodes, getKey);
  const pairs = [...next.childNodes].map((nextNode) => [unmatched.get(getKey(nextNode))?.shift(), nextNode]);
  for (const node of [...unmatched.values()].flat()) node.remove();
  let position = parent.firstChild;
  for (const [node, nextNode] of pairs) {
    if (node && node === position) position = node.nextSibling;
    else if (node && parent.moveBefore) parent.moveBefore(node, position); // unlike insertBefore, it preserves focus
    else parent.insertBefore(node ?? nextNode, position);
    if (node) patchNode(node, nextNode);
    else scrollOutputsToEnd(nextNode);
  }
}

function scrollOutputsToEnd(root) {
  if (!(root instanceof Element)) return;
  for (const output of root.matches(".output") ? [root] : root.querySelectorAll(".output")) output.scrollTop = output.scrollHeight;
}

// An output is a sliding window on a stream. Deletes the text that precedes nextText, and keeps the rest in position.
function trimOutputStart(output, nextText) {
  const node = document.createNodeIterator(output, NodeFilter.SHOW_TEXT).nextNode();
  const offset = node?.data.indexOf(nextText.slice(0, 256));
  if (!(offset > 0 && nextText.startsWith(node.data.slice(offset)))) return;
  const distanceToEnd = output.scrollHeight - output.scrollTop;
  node.deleteData(0, offset);
  output.scrollTop = output.scrollHeight - distanceToEnd;
}

// An output follows its end, unless the user has scrolled up or selected text in it.
function patchOutput(output, next) {
  const hasSelection = !getSelection().isCollapsed && getSelection().containsNode(output, true);
  const isFollowing = !hasSelection && output.scrollHeight - output.scrollTop - output.clientHeight < 8;
  trimOutputStart(output, next.textContent);
  patchChildren(output, next);
  if (isFollowing) scrollOutputsToEnd(output);
}

function patchNode(node, next) {
  if (node.isEqualNode(next)) return;
  if (node instanceof CharacterData) return patchText(node, next.data);
  // A browser ignores the default value of a field that was ever edited, even if the edit was undone.
  if (node.matches("input, textarea") && node.value === node.defaultValue) node.value = next.value;
  patchAttributes(node, next);
  if (node.matches(".output")) patchOutput(node, next);
  else patchChildren(node, next);
}

// Refreshing.
let refreshTimer, liveTimer, refreshController;
let staleMessage = "";

function showToast(text) {
  if (toast.textContent !== text) toast.textContent = text;
  toast.hidden = !text;
}

// "Live" expires unless another render renews it, so a request that hangs cannot prolong it.
function setLiveState(isLive, message = "") {
  clearTimeout(liveTimer);
  if (isLive && main.dataset.refresh) liveTimer = setTimeout(setLiveState, LIVE_TIMEOUT_MS, false, NO_RESPONSE_MESSAGE);
  if (message || toast.textContent === staleMessage) showToast(message);
  staleMessage = message;
  liveBadge.className = isLive ? "badge end" : "badge warn";
  liveBadge.textContent = isLive ? "Live" : "Stale";
  liveBadge.hidden = !main.dataset.refresh;
}

// Returns { page, errorMessage }. page is undefined unless the front rendered one with a status below 500.
async function fetchPage(url, options) {
  let response, page;
  try {
    response = await fetch(url, { headers: { Accept: "text/html" }, ...options });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return { errorMessage: NO_RESPONSE_MESSAGE };
  }
  if (new URL(response.url).pathname === "/ui/sign-in") {
    location.reload();
    return { errorMessage: "The session has ended; sign in again." };
  }
  const isRendered = page.getElementById("main") !== null;
  if (response.ok && isRendered) return { page, errorMessage: "" };
  const errorMessage = page.getElementById("error-message")?.textContent ?? `The front responded with status ${response.status}.`;
  return { page: isRendered && response.status < 500 ? page : undefined, errorMessage };
}

// A page that is slow to render is refreshed less often.
function scheduleRefresh(elapsedMs) {
  if (!main.dataset.refresh) return;
  refreshTimer = setTimeout(refreshPage, Math.min(Math.max(main.dataset.refresh * 1000, 4 * elapsedMs), MAX_REFRESH_DELAY_MS));
}

async function refreshPage() {
  clearTimeout(refreshTimer);
  refreshController?.abort();
  if (document.hidden) return setLiveState(false);
  refreshController = new AbortController();
  const { signal } = refreshController;
  const startTime = performance.now();
  const { page, errorMessage } = await fetchPage(location.href, { signal: AbortSignal.any([signal, AbortSignal.timeout(REFRESH_TIMEOUT_MS)]) });
  if (signal.aborted) return;
  if (page) {
    document.title = page.title;
    patchNode(main, page.getElementById("main"));
  }
  setLiveState(Boolean(page), page ? "" : errorMessage);
  scheduleRefresh(performance.now() - startTime);
}

// Submitting.
const pendingForms = new Set();
let lastButtonClick;

// The second click of a double click is identified by time and position, since its target may have replaced the
// first's. event.detail also covers a first click on the previous page, but not every browser counts taps in it.
function discardRepeatedClick(event) {
  if (event.detail === 0) return; // from the keyboard
  const isButton = event.target.closest("button") !== null;
  const repeatsButtonClick = lastButtonClick && event.timeStamp - lastButtonClick.timeStamp < DOUBLE_CLICK_MS &&
    Math.hypot(event.clientX - lastButtonClick.clientX, event.clientY - lastButtonClick.clientY) < DOUBLE_CLICK_RADIUS_PX;
  if (repeatsButtonClick || (isButton && event.detail > 1)) event.preventDefault();
  else if (isButton) lastButtonClick = event;
}

async function submitInPlace(form, submitter) {
  const container = form.parentElement;
  const { errorMessage } = await fetchPage(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), {
    method: "POST",
    body: new URLSearchParams(new FormData(form, submitter)),
    signal: AbortSignal.timeout(SUBMIT_TIMEOUT_MS),
  });
  showToast(errorMessage);
  const hadFocus = form.contains(document.activeElement);
  await refreshPage();
  if (!errorMessage) form.reset();
  if (hadFocus && document.activeElement === document.body) container.querySelector("button")?.focus({ preventScroll: true });
}

// A form is not submitted again until the page shows the result of its previous submission.
async function handleSubmit(event) {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (pendingForms.has(form) || (question && !confirm(question))) return event.preventDefault();
  if (form.getAttribute("method") !== "post") return;
  pendingForms.add(form);
  if ("inPlace" in form.dataset) {
    event.preventDefault();
    await submitInPlace(form, submitter).finally(() => pendingForms.delete(form));
  } else {
    setTimeout(() => pendingForms.delete(form), REFRESH_TIMEOUT_MS); // the user may stop the navigation
  }
}

document.addEventListener("click", discardRepeatedClick, { capture: true });
document.addEventListener("submit", handleSubmit);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") showToast("");
  if (event.key === "Enter" && event.repeat && event.target.matches("button, input")) event.preventDefault();
});
document.addEventListener("visibilitychange", () => main.dataset.refresh && refreshPage());
window.addEventListener("pagehide", () => pendingForms.clear());
toast.addEventListener("click", () => showToast(""));

scrollOutputsToEnd(main);
setLiveState(!document.getElementById("error-message"));
scheduleRefresh(0);
