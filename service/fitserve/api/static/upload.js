import { call, get } from "./api.js";
import { acting, card, el, failure, field, figure, fill, table } from "./dom.js";

const nameFor = (file) => file.name.split(".")[0].replace(/[^A-Za-z0-9_-]+/g, "-").replace(/^[_-]+/, "") || "table";

export async function uploadView() {
  const status = el("div");

  async function upload(file, overrides = "") {
    fill(status, el("p", {}, `Reading ${file.name}…`), el("progress"));
    try {
      const options = Object.fromEntries(new URLSearchParams(overrides));
      const { dataset } = await call("POST", "datasets", { name: nameFor(file).slice(0, 128), ...options }, file);
      location.hash = `dataset=${dataset}`;
    } catch (error) {
      const input = el("input.wide", { value: overrides, placeholder: "dayfirst=true&decimal=," });
      const onsubmit = acting(status, () => upload(file, input.value.trim()));
      const again = el("form.row", { onsubmit }, field("How to read it", input), el("button", {}, "Read again"));
      fill(status, failure(error), error.status === 422 && again);
    }
  }

  const picker = el("input", { type: "file", onchange: () => picker.files.length && upload(picker.files[0]) });
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop" && event.dataTransfer.files.length) upload(event.dataTransfer.files[0]);
  };
  const zone = el(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    el("strong", {}, "Drop a table here, or choose a file"),
    el("span.quiet", {}, "CSV, TSV, Excel, JSON or Parquet"),
    picker,
  );
  const { items } = await get("datasets", { limit: 10 });
  const stored = items.map((item) => [
    el("a", { href: `#dataset=${item.dataset}` }, item.dataset),
    figure(item.rows),
    new Date(item.created_at).toLocaleString(),
  ]);
  const earlier = stored.length > 0 && card("Or start from a stored table", table(["Table", "Rows", "Uploaded"], stored));
  return [el("h2", {}, "New model"), zone, status, earlier];
}
