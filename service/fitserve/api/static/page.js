// The page's address names what it shows: #dataset=REF, #job=ID, #model=REF, #again=REF, or nothing for an upload.
import { get } from "./api.js";
import { acting, card, el, failure, field, fill } from "./dom.js";
import { currentKey, rememberKey } from "./key.js";
import { modelView } from "./model.js";
import { againView, datasetView, jobView } from "./train.js";
import { uploadView } from "./upload.js";

const VIEWS = { again: againView, dataset: datasetView, job: jobView, model: modelView };

function keyView() {
  const input = el("input", { type: "password", required: true, autocomplete: "off" });
  const result = el("div");
  const onsubmit = acting(result, async () => {
    rememberKey(input.value.trim());
    await get("models", { limit: 1 });
    await show();
  });
  const hint = "Open the link that the service printed at start-up, or paste the key from api_key in its data folder.";
  const form = el("form.row", { onsubmit }, field("Key", input), el("button.primary", {}, "Open"));
  return card("This service needs a key", el("p", {}, hint), form, result);
}

async function listModels(current) {
  const { items } = await get("models", { limit: 1000 });
  const link = ({ name, model, task }) =>
    el("a", { href: `#model=${model}`, ariaCurrent: name === current ? "page" : null }, name, el("small", {}, task));
  const lines = items.map((item) => el("li", {}, link(item)));
  fill(document.getElementById("models"), lines.length ? lines : el("li.quiet", {}, "None yet"));
}

async function show() {
  const hasKey = Boolean(currentKey());
  const [[kind, value] = []] = new URLSearchParams(location.hash.slice(1));
  // A view that is still loading when the address changes fills a place that is no longer on the page.
  const place = el("div");
  fill(document.getElementById("view"), place);
  try {
    if (!hasKey) return fill(place, keyView());
    const view = Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : uploadView;
    const current = kind === "model" && value.split(/[:@]/)[0];
    const [content] = await Promise.all([view(encodeURIComponent(value), place), listModels(current)]);
    fill(place, content);
  } catch (error) {
    fill(place, error.status === 401 ? keyView() : failure(error));
  }
}

addEventListener("hashchange", show);
show();
