import { call, get } from "./api.js";
import { acting, card, el, failure, field, figure, fill, table } from "./dom.js";

// Tasks that need no more than a table and perhaps a target. The others take a fuller spec through the API.
const TASKS = ["classification", "regression", "clustering", "anomaly_detection", "reduction", "association_rules"];
// Whether the form can express a model's spec.
export const fitsTheForm = ({ task, target, spec }) =>
  !spec.parent && (SUPERVISED.includes(task) ? typeof target === "string" : TASKS.includes(task) && !target);
const SUPERVISED = TASKS.slice(0, 2);
const option = (value, label = value.replaceAll("_", " ")) => el("option", { value }, label);

function values({ name, type, min, max }, rows) {
  if (min != null) return type === "datetime" ? `${min.slice(0, 10)} to ${max.slice(0, 10)}` : `${figure(min)} to ${figure(max)}`;
  return [...new Set(rows.map((row) => row[name]).filter((value) => value !== null))].slice(0, 4).join(", ");
}

// The form starts from an earlier version's choices, and keeps those of its spec that the form does not show.
export async function againView(ref, place) {
  const model = await get(`models/${ref}`);
  return datasetView(encodeURIComponent(model.dataset), place, model);
}

export async function datasetView(ref, place, model = undefined) {
  const asked = model?.requested_spec ?? {};
  const isUsed = (name) => !asked.exclude?.includes(name) && (asked.features?.includes(name) ?? true);
  const [dataset, { rows }, catalogue] = await Promise.all([
    get(`datasets/${ref}`),
    get(`datasets/${ref}/rows`, { limit: 20 }),
    get("estimators", { limit: 1000 }),
  ]);
  const columns = dataset.columns.map((column) => ({
    ...column,
    target: el("input", { type: "radio", name: "target", checked: column.name === model?.target, ariaLabel: `Predict ${column.name}` }),
    used: el("input", { type: "checkbox", checked: isUsed(column.name), ariaLabel: `Use ${column.name}` }),
  }));
  const name = el("input", { value: model?.name ?? dataset.name, required: true });
  const task = el("select", {}, option("", "from the target"), TASKS.map((each) => option(each)));
  const estimator = el("select");
  const supervised = () => !task.value || SUPERVISED.includes(task.value);
  task.onchange = () => {
    const wanted = task.value ? [task.value] : SUPERVISED;
    const fits = (entry) => entry.role === "estimator" && entry.tasks.some((each) => wanted.includes(each));
    const kinds = new Set(["auto", ...catalogue.items.filter(fits).map((entry) => entry.kind)]);
    if (model?.requested_spec.estimator?.kind !== "blend") kinds.delete("blend");
    fill(estimator, [...kinds].map((kind) => option(kind)));
    for (const { target } of columns) Object.assign(target, { disabled: !supervised(), checked: target.checked && supervised() });
  };
  task.value = asked.task ?? "";
  task.onchange();
  const askedKind = asked.estimator?.kind ?? "auto";
  estimator.value = askedKind;

  const result = el("div");
  const onsubmit = acting(result, async () => {
    const target = columns.find((column) => column.target.checked);
    if (supervised() && !target) throw new Error("Pick the column to predict in the table below.");
    const same = estimator.value === askedKind;
    const job = await call("POST", "train", {}, {
      ...asked,
      ...(same ? {} : { estimator: estimator.value, search: undefined, budget_s: undefined }),
      features: undefined,
      promote: undefined,
      name: name.value,
      dataset: dataset.dataset,
      target: target?.name,
      task: task.value || undefined,
      exclude: columns.filter((column) => !column.used.checked && column !== target).map((column) => column.name),
    });
    location.hash = `job=${job.id}`;
  });
  const lines = columns.map((column) => [
    column.target,
    column.used,
    el("strong", {}, column.name),
    el("span.tag", {}, column.type),
    figure(column.missing),
    figure(column.distinct),
    el("span.clipped", {}, values(column, rows)),
  ]);
  const controls = [field("Model name", name), field("Task", task), field("Estimator", estimator)];
  return [
    el("h2", {}, dataset.dataset, " ", el("small", {}, `${figure(dataset.rows)} rows, ${figure(columns.length)} columns`)),
    dataset.notes.map((note) => el("p.note", {}, note)),
    el(
      "form",
      { onsubmit },
      el("section.card.sticky", {}, el("div.row", {}, controls, el("button.primary", {}, "Train")), result),
      card("Pick the column to predict", table(["Predict", "Use", "Column", "Type", "Missing", "Distinct", "Values"], lines)),
    ),
  ];
}

export async function jobView(id, place) {
  let job = await get(`jobs/${id}`);
  const [bar, stage, result] = [el("progress", { max: 1 }), el("p", { role: "status" }), el("div")];
  const cancel = el("button", { onclick: acting(result, () => call("POST", `jobs/${id}/cancel`)) }, "Cancel");
  const heading = el("h2", {}, `Training ${job.name}`);
  fill(place, heading, el("section.card", {}, bar, stage, cancel, result));
  while (place.isConnected && !job.ended_at) {
    const { fraction, eta_s: left } = job.progress;
    bar.value = fraction;
    fill(stage, job.progress.stage, left >= 1 && `, about ${Math.round(left)} s left`);
    job = await get(`jobs/${id}`, { wait: 0.4 });
  }
  if (place.isConnected && job.model) return location.replace(`#model=${job.model}`);
  const back = el("button", { onclick: () => history.back() }, "Back");
  return [heading, failure(new Error(job.error?.detail ?? "The job was cancelled.")), back];
}
