// Every page works without this script. It keeps a refused form as it was filled in, takes dropped files, and follows a training.

const POLL_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10000;

function send(form) {
  const refusal = form.querySelector(".refusal");
  const sending = form.querySelector(".sending");
  const request = new XMLHttpRequest(); // fetch() cannot tell how far an upload is.
  const refuse = (message) => {
    form.removeAttribute("aria-busy");
    sending.textContent = "";
    refusal.textContent = message;
    refusal.scrollIntoView({ block: "nearest" });
  };
  request.open("POST", form.getAttribute("action"));
  request.setRequestHeader("Accept", "application/problem+json");
  request.responseType = "json";
  request.onerror = () => refuse("The server did not answer. Check whether this was done before you try again.");
  request.onload = () => {
    const next = request.getResponseHeader("Location");
    if (next) location.assign(next);
    else refuse(request.response?.detail ?? `The server refused this (${request.status}).`);
  };
  if (form.enctype === "multipart/form-data") {
    request.upload.onprogress = ({ loaded, total }) => {
      sending.textContent = loaded < total ? `Uploading: ${Math.floor((100 * loaded) / total)}%` : "Reading…";
    };
  }
  refusal.textContent = "";
  form.setAttribute("aria-busy", "true");
  request.send(new FormData(form));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-inline]")) return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) send(form);
});

// The Back button can bring a form back just as it was while it was being sent.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// A further drop adds to the files. The same file dropped again counts once.
function joined(...lists) {
  const files = new Map(lists.flatMap((list) => [...list]).map((file) => [[file.webkitRelativePath, file.name, file.size, file.lastModified].join("/"), file]));
  const all = new DataTransfer();
  for (const file of files.values()) all.items.add(file);
  return all.files;
}

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  const listChosen = () => {
    const names = [...input.files].map((file) => file.webkitRelativePath || file.name);
    if (names.length > 8) names.splice(6, Infinity, `and ${names.length - 6} more`);
    zone.querySelector(".chosen").textContent = names.length > 1 ? `${names.join(", ")}. Choose files to start again.` : "";
  };
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (input.multiple) input.files = joined(input.files, event.dataTransfer.files);
    else if (event.dataTransfer.files.length === 1) input.files = event.dataTransfer.files;
    listChosen();
  });
  input.addEventListener("change", listChosen);
}

// A folder's tables are sent with their paths, which name the samples. Its reads and reports stay behind.
const TABLE_NAME = /\.(csv|tsv|txt|tab|xlsx?|parquet|gct|res|rcc|h5ad|sf|results|counts?|htseq)(\.gz)?$/i;
for (const button of document.querySelectorAll(".choose-folder")) {
  const input = button.parentElement.querySelector("input");
  const picker = Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true });
  picker.addEventListener("change", () => {
    input.files = joined([...picker.files].filter((file) => TABLE_NAME.test(file.name)));
    input.dispatchEvent(new Event("change"));
  });
  button.addEventListener("click", () => picker.click());
  button.hidden = false;
}

// A live region is fetched again until it is live no more. With data-live="reload", the whole page is then reloaded.
async function follow(region, warning) {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) }).catch(() => null);
  const text = reply?.status < 500 ? await reply.text().catch(() => null) : null;
  warning.textContent = text === null ? "The server is not answering, so this may be out of date. Still trying…" : "";
  if (text !== null) {
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(region.id);
    const ended = !fresh?.hasAttribute("data-live");
    if (!fresh || (ended && region.dataset.live === "reload")) return location.reload();
    if (fresh.innerHTML !== region.innerHTML) region.replaceChildren(...fresh.childNodes);
    if (ended) return;
  }
  setTimeout(follow, POLL_MILLISECONDS, region, warning);
}

for (const region of document.querySelectorAll("[data-live]")) {
  const warning = Object.assign(document.createElement("p"), { className: "notice caution refusal", role: "alert" });
  region.before(warning);
  setTimeout(follow, POLL_MILLISECONDS, region, warning);
}
