import { call } from "./api.js";
import { acting, card, el, field, figure, fill, table } from "./dom.js";

const SHOWN_CLASSES = 6;
const NUMERIC = ["integer", "number"];

// Typed numbers mean themselves, whatever the training table's spelling. A long whole number keeps its digits as text.
function valueOf(input, type) {
  if (input.value === "") return null;
  const number = Number(input.value);
  return NUMERIC.includes(type) && (type === "number" || Math.abs(number) < 2 ** 53) ? number : input.value;
}

function chances({ classes, probabilities }) {
  if (typeof probabilities?.[0]?.[0] !== "number" || typeof classes?.[0] === "object") return null;
  const ranked = probabilities[0].map((chance, place) => [chance, classes?.[place] ?? place]).sort((a, b) => b[0] - a[0]);
  const line = ([value, label]) => [el("span", {}, String(label)), el("progress", { value }), `${(100 * value).toFixed(1)}%`];
  return el("div.chances", {}, ranked.slice(0, SHOWN_CLASSES).map(line));
}

function forecast({ predictions, times, series }) {
  const rows = predictions.map((value, row) => [String(series?.[row] ?? ""), String(times[row]), figure(value)]);
  return table([series && "Series", "Time", "Forecast"], rows);
}

export function tryCard(model) {
  const { horizon } = model.spec;
  const example = horizon ? { horizon } : (model.example.rows[0] ?? {});
  const inputs = (horizon ? [{ name: "horizon", type: "integer" }] : model.features).map(({ name, type }) => {
    const kind = NUMERIC.includes(type) ? { type: "number", step: "any" } : {};
    return { name, type, input: el("input", { ...kind, value: example[name] ?? "", placeholder: "missing" }) };
  });
  const result = el("div", { role: "status" });
  const onsubmit = acting(result, async () => {
    const row = Object.fromEntries(inputs.map(({ name, type, input }) => [name, valueOf(input, type)]));
    const reply = await call("POST", "predict", { model: model.model }, horizon ? row : { rows: [row] });
    if (horizon) return fill(result, forecast(reply));
    const [shown] = reply.predictions;
    const answer = el("p.answer", {}, (reply.classes ? String(shown) : figure(shown)) || "Nothing to suggest");
    fill(result, answer, chances(reply), reply.warnings.map((warning) => el("p.note", {}, warning)));
  });
  const fields = el("div.fields", {}, inputs.map(({ name, input }) => field(name, input)));
  return card("Try a prediction", el("form", { onsubmit }, fields, el("button.primary", {}, "Predict")), result);
}
