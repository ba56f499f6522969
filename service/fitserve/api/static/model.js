import { call, get, send } from "./api.js";
import { acting, card, el, figure, prose, table } from "./dom.js";
import { tryCard } from "./predict.js";
import { fitsTheForm } from "./train.js";

const COMPARED_VERSIONS = 10;
const COMPARED_METRICS = ["accuracy", "roc_auc", "f1", "mae", "r2", "silhouette"];
const warnings = (evaluation) => evaluation.checks.filter((check) => check.severity === "warning").length;
const means = (cv) => cv && Object.fromEntries(Object.entries(cv.metrics).map(([name, { mean }]) => [name, mean]));

function verdictCard(evaluation) {
  const count = warnings(evaluation);
  const lines = evaluation.checks.map(({ severity, code, message, advice }) =>
    el("li", {}, el(`span.tag.${severity}`, {}, code.replaceAll("_", " ")), " ", prose(message), " ", el("span.quiet", {}, prose(advice))),
  );
  if (!evaluation.baseline && !lines.length) return null;
  return card(count ? `${count} warning${count > 1 ? "s" : ""}` : "No warnings", lines.length > 0 && el("ul.checks", {}, lines));
}

function scoresCard({ holdout, cv, train, baseline, metric }) {
  const spans = Object.entries(holdout?.ci95 ?? {}).map(([name, ends]) => [name, ends?.map(figure).join(" to ")]);
  const columns = Object.entries({
    Holdout: holdout?.metrics,
    "95% interval": spans.length > 0 && Object.fromEntries(spans),
    "Cross-validation": means(cv),
    Training: train.metrics,
    Baseline: baseline?.metrics,
  }).filter(([, figures]) => figures && Object.keys(figures).length);
  const names = new Set([metric, ...columns.flatMap(([, figures]) => Object.keys(figures))].filter(Boolean));
  const rows = [...names].map((name) => [
    name === metric ? el("strong", {}, name) : name,
    ...columns.map(([, figures]) => figure(figures[name])),
  ]);
  return card("Scores", table(["Metric", ...columns.map(([title]) => title)], rows));
}

async function versionsCard(model) {
  const { items } = await get(`models/${model.name}/versions`, { limit: COMPARED_VERSIONS });
  const evaluations = await Promise.all(items.map((item) => get("evaluate", { model: item.model })));
  const scores = evaluations.map((each) => each.holdout?.metrics ?? means(each.cv) ?? each.train.metrics);
  const names = [...new Set([model.metric, ...COMPARED_METRICS])].filter((name) => scores.some((each) => name in each));
  const rows = items.map((item, place) => [
    [
      item.model === model.model ? el("strong", {}, item.model) : el("a", { href: `#model=${item.model}` }, item.model),
      item.aliases.map((alias) => el("span.tag.alias", {}, alias)),
    ],
    item.estimator,
    el("a", { href: `#dataset=${item.dataset}` }, item.dataset),
    evaluations[place].holdout ? "holdout" : evaluations[place].cv ? "folds" : "training rows",
    ...names.map((name) => figure(scores[place][name])),
    figure(warnings(evaluations[place])),
  ]);
  return card("Versions", table(["Version", "Estimator", "Table", "Scored on", ...names, "Warnings"], rows));
}

async function openReport(ref) {
  // The tab is opened during the click, or the browser would block it.
  const tab = open();
  try {
    tab.location = URL.createObjectURL(await (await send("GET", `models/${ref}/report`)).blob());
  } catch (error) {
    tab?.close();
    throw error;
  }
}

export async function modelView(ref) {
  const model = await get(`models/${ref}`);
  const [evaluation, versions] = await Promise.all([get("evaluate", { model: model.model }), versionsCard(model)]);
  const result = el("div");
  const promote = acting(result, async () => {
    await call("PUT", `models/${model.name}/aliases/production`, {}, { version: model.version });
    dispatchEvent(new HashChangeEvent("hashchange"));
  });
  const live = model.aliases.includes("production");
  const about = `${model.task.replaceAll("_", " ")}${model.target ? ` of ${figure(model.target)}` : ""}`;
  return [
    el(
      "header.row",
      {},
      el("h2", {}, model.model, " ", el("small", {}, about)),
      fitsTheForm(model) && el("a.button", { href: `#again=${model.model}` }, "Train again"),
      el("button", { onclick: acting(result, () => openReport(model.model)) }, "Open report"),
      el("button.primary", { onclick: promote, disabled: live }, live ? "In production" : "Promote"),
    ),
    result,
    verdictCard(evaluation),
    versions,
    scoresCard(evaluation),
    tryCard(model),
  ];
}
