import { census, describeGpus, gpusOf, groupBy, modelOf, nodeLink, nodeName } from "./census.js";
import { card, h, picker, whole } from "./dom.js";
import { measuredFigures, spreadsOf } from "./figures.js";
import { healthLevels } from "./health.js";

// A colouring has `classes` ({label, style, mark}) and the index of each node's class.

const noValue = (label) => ({ label, style: "none" });

function byHealth() {
  const classes = healthLevels.map(({ key, label, mark }) => ({ label, style: `health-${key}`, mark }));
  return { classes, ofNode: census.nodeHealth };
}

// Six colours, then the same with a dot. The most common value gets the first.
function byCategory(categoryOf, none) {
  const most = 12;
  const groups = groupBy(census.nodes.rows, categoryOf);
  const names = [...groups.keys()]
    .filter(Boolean)
    .sort((a, b) => groups.get(b).length - groups.get(a).length);
  const classes = names
    .slice(0, most)
    .map((label, index) => ({ label, style: `category-${index % 6}`, mark: index < 6 ? "" : "•" }));
  const other = classes.push({ label: "Others", style: "other", mark: "+" }, noValue(none)) - 2;
  const ofNode = census.nodes.rows.map(() => other + 1);
  names.forEach((name, index) => {
    for (const node of groups.get(name)) ofNode[node] = Math.min(index, other);
  });
  return { classes, ofNode };
}

// Models differ by more than faults do, so a node shows its slowest GPU as a share of that model's median.
function byFigure(name) {
  const steps = [0.99, 0.97, 0.95, 0.9, Number.NEGATIVE_INFINITY];
  const labels = ["99% or more", "97 to 99%", "95 to 97%", "90 to 95%", "Below 90%"];
  const shares = census.nodes.rows.map(() => Number.POSITIVE_INFINITY);
  for (const { gpus, values, middle } of spreadsOf(name)) {
    gpus.forEach((gpu, index) => {
      const node = census.nodeOf[gpu];
      shares[node] = Math.min(shares[node], values[index] / middle);
    });
  }
  return {
    classes: [...labels.map((label, step) => ({ label, style: `ramp-${step}` })), noValue("Not measured")],
    ofNode: shares.map((share) => (Number.isFinite(share) ? steps.findIndex((step) => share >= step) : 5)),
    note: "The node's slowest GPU against its model's median",
  };
}

function colouringOf(key) {
  if (key === "health") return byHealth();
  if (key === "driver") return byCategory((node) => census.nodes.shown("driver_version", node), "No driver");
  if (key !== "model") return byFigure(key);
  return byCategory((node) => [...new Set(gpusOf(node).map(modelOf))].sort().join(" + "), "No GPUs seen");
}

// A band for each family of names, such as gpu001 to gpu128, unless there are too many to be of use.
function bandsOfNodes() {
  const bands = groupBy(
    census.nodes.rows,
    (node) => nodeName(node).match(/^\D*(\d+[a-z]*[-_](?=[a-z]*\d))?/)[0],
  );
  return bands.size > 16 ? new Map([["", census.nodes.rows]]) : bands;
}

// The cell in the next line up or down that is nearest to this one.
function cellInNextLine(cells, from, direction) {
  const { offsetTop, offsetLeft } = cells[from];
  let at = from;
  while (cells[at]?.offsetTop === offsetTop) at += direction;
  if (!cells[at]) return from;
  const distance = (index) => Math.abs(cells[index].offsetLeft - offsetLeft);
  const line = cells[at].offsetTop;
  while (cells[at + direction]?.offsetTop === line && distance(at + direction) < distance(at))
    at += direction;
  return at;
}

// The map is one stop for the Tab key; the arrow keys move within it.
function moveFocus(event, cells) {
  const from = cells.indexOf(event.target);
  const moves = {
    ArrowLeft: () => from - 1,
    ArrowRight: () => from + 1,
    ArrowUp: () => cellInNextLine(cells, from, -1),
    ArrowDown: () => cellInNextLine(cells, from, 1),
    Home: () => 0,
    End: () => cells.length - 1,
  };
  const next = cells[moves[event.key]?.()];
  if (!next || event.altKey) return;
  event.preventDefault();
  for (const cell of event.currentTarget.querySelectorAll('[tabindex="0"]')) cell.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

export function mapCard(state) {
  const bands = bandsOfNodes();
  const order = [...bands.values()].flat();
  const cellOf = census.nodes.rows.map((node) =>
    h("a", { href: nodeLink(node), tabindex: node === order[0] ? 0 : -1, "data-node": node }),
  );
  const legend = h("ul.legend");
  const readout = h("p.readout", "Point at a node to name it; click to open it.");

  function paint(key) {
    const { classes, ofNode, note } = colouringOf(key);
    const counts = classes.map(() => 0);
    cellOf.forEach((cell, node) => {
      const { label, style, mark } = classes[ofNode[node]];
      counts[ofNode[node]]++;
      cell.className = `cell ${style}`;
      cell.textContent = mark ?? "";
      cell.setAttribute("aria-label", `${nodeName(node)}: ${label}`);
    });
    const entries = classes.map(({ label, style, mark }, index) =>
      h("li", h("span", { class: `cell ${style}` }, mark), label, h("span.muted", whole(counts[index]))),
    );
    legend.replaceChildren(...entries.filter((_, index) => counts[index] > 0), h("li.muted", note));
  }

  function describe({ target }) {
    if (!target.dataset.node) return;
    readout.textContent = `${target.getAttribute("aria-label")} · ${describeGpus(Number(target.dataset.node))}`;
  }

  const choices = [["health", "Health"], ["model", "Model"], ["driver", "Driver"], ...measuredFigures()];
  const chosen = state.choice("colour", choices);
  paint(chosen);
  const cells = order.map((node) => cellOf[node]);
  const size = order.length > 3000 ? "dense" : order.length > 200 ? "medium" : "roomy";
  return card(
    "Fleet map",
    picker("Colour by", "colour", choices, chosen, (key) => paint(state.set("colour", key))),
    legend,
    h(
      `div.map.${size}`,
      { mouseover: describe, focusin: describe, keydown: (event) => moveFocus(event, cells) },
      [...bands].map(([name, nodes]) => [
        h("span.band-name", { title: name }, name.replace(/[-_.]$/, "")),
        h(
          "div.cells",
          nodes.map((node) => cellOf[node]),
        ),
      ]),
    ),
    readout,
  );
}
