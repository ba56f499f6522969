// Text always becomes a text node, so no name or label is ever read as markup.
export function el(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function figure(value) {
  if (Array.isArray(value)) return value.map(figure).join(", ");
  if (typeof value !== "number") return value && typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
  const whole = Number.isInteger(value) || Math.abs(value) >= 1000;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

export function table(header, rows) {
  const line = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  const body = el("tbody", {}, rows.map((cells) => line("td", cells)));
  return el("div.scroll", {}, el("table", {}, el("thead", {}, line("th", header)), body));
}

export const card = (title, ...children) => el("section.card", {}, el("h3", {}, title), ...children);
export const field = (label, control) => el("label.field", {}, el("span", {}, label), control);
// The service's messages put names of fields between backticks.
export const prose = (text) => text.split("`").map((part, place) => (place % 2 ? el("code", {}, part) : part));
export const failure = (error) => el("p.error", { role: "alert" }, prose(error.message));

// An event handler that holds its button while `work` runs, and shows what goes wrong in `place`.
export function acting(place, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    button.disabled = true;
    fill(place);
    try {
      await work(event);
    } catch (error) {
      fill(place, failure(error));
    } finally {
      button.disabled = false;
    }
  };
}
