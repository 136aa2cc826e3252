import { census, groupBy, median } from "./census.js";
import { card, counted, growingList, h, picker, signedPercent, svg, whole } from "./dom.js";
import { measuredFigures, spreadsOf } from "./figures.js";
import { linkToDevice } from "./findings.js";

// Per model, a histogram of a measured bandwidth, with the theoretical figure as a line.

const memoryFigures = ["read_bandwidth", "write_bandwidth", "copy_bandwidth"];

function theoreticalOf(gpus) {
  const values = gpus.map((gpu) => census.devices.value("theoretical_bandwidth", gpu)).filter(Boolean);
  return values.length > 0 ? median(Float64Array.from(values).sort()) : null;
}

function ticksBetween(low, high) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

// Positions are percentages, so that the chart takes any width without stretching its text.
function spreadChart({ model, gpus, values, middle, outliers }, column, theoretical) {
  const [base, tallest, bins] = [52, 34, 120];
  const top = Math.max(values.at(-1), theoretical ?? 0, 1e-3);
  const bottom = Math.min(values[0], 0.8 * top);
  const [low, high] = [bottom - 0.04 * (top - bottom), top + 0.04 * (top - bottom)];
  const share = (value) => (value - low) / (high - low);
  const x = (value) => `${100 * share(value)}%`;
  const binOf = (gpu) => Math.floor(share(column.value(gpu)) * bins);
  const odd = new Set(outliers);
  const usual = groupBy(
    gpus.filter((gpu) => !odd.has(gpu)),
    binOf,
  );
  const fullest = Math.max(...[...usual.values()].map((bin) => bin.length));
  const bars = [...usual].map(([bin, { length }]) => {
    const height = Math.max(2, (tallest * length) / fullest);
    return svg("rect", {
      class: "bar",
      x: `${(100 * bin) / bins}%`,
      width: `${90 / bins}%`,
      y: base - height,
      height,
    });
  });
  const dots = [...groupBy(outliers, binOf).values()].map(([gpu]) =>
    svg("circle", { class: "outlier", cx: x(column.value(gpu)), cy: base - 5, r: 4 }),
  );
  const ticks = ticksBetween(low, high).map((tick) => [
    svg("line", { class: "axis", x1: x(tick), x2: x(tick), y1: base, y2: base + 4 }),
    svg("text", { x: x(tick), y: base + 16, "text-anchor": "middle" }, tick.toLocaleString("en-US")),
  ]);
  const limit = theoretical && [
    svg("line", { class: "theoretical", x1: x(theoretical), x2: x(theoretical), y1: 2, y2: base }),
    svg(
      "text",
      { x: x(theoretical), dx: -6, y: 11, "text-anchor": "end" },
      `theoretical ${whole(theoretical)}`,
    ),
  ];
  const label = `${model}: ${values[0]} to ${values.at(-1)} GB/s, median ${middle.toFixed(1)}`;
  const axis = svg("line", { class: "axis", x1: 0, x2: "100%", y1: base, y2: base });
  return svg("svg", { role: "img", "aria-label": label, height: 72 }, bars, axis, ticks, limit, dots);
}

function spreadRow(spread, name) {
  const { model, gpus, middle, outliers } = spread;
  const column = census.devices.column(name);
  const theoretical = memoryFigures.includes(name) ? theoreticalOf(gpus) : null;
  const ofLimit = theoretical ? `, ${((100 * middle) / theoretical).toFixed(1)}% of theoretical` : "";
  const named = (gpu) => h("li", linkToDevice(gpu), h("span", signedPercent(column.value(gpu) / middle - 1)));
  return h(
    "div.spread",
    h(
      "div",
      h("h3", model),
      h("p.muted", `${counted(gpus.length, "GPU")}, median ${middle.toFixed(1)} GB/s${ofLimit}`),
    ),
    spreadChart(spread, column, theoretical),
    h(
      "div",
      outliers.length > 0 ? growingList(h("ul.outliers"), outliers, named, 4) : h("p.muted", "No outliers"),
    ),
  );
}

export function spreadCard(state) {
  const title = "Measured bandwidth, GB/s";
  const choices = measuredFigures().filter(([name]) => name.endsWith("_bandwidth"));
  if (choices.length === 0) {
    return card(
      title,
      null,
      h("p.empty", "Nothing was measured. Scan with ", h("code", "--measure"), " to see it here."),
    );
  }
  const rows = h("div");
  const draw = (name) => rows.replaceChildren(...spreadsOf(name).map((spread) => spreadRow(spread, name)));
  const chosen = state.choice("figure", choices);
  draw(chosen);
  return card(
    title,
    picker("Show", "figure", choices, chosen, (name) => draw(state.set("figure", name))),
    rows,
  );
}
