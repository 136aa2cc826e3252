import { census, groupBy, inflate, Table } from "./census.js";
import { storedColumn } from "./columns.js";
import { card, counted, h, legendItems, svg } from "./dom.js";
import { findingItem, findingsCard, remarkList } from "./findings.js";
import { badge } from "./health.js";
import { roving } from "./roving.js";
import { plainTable } from "./table.js";

// The switches, level by level, from what src/present/report/fabric_data.hpp packs.

// With more, lines between them would be one grey area.
const mostWithLines = 80;

async function loadFabric() {
  const { switches, cables, from, to, marks } = await (await inflate("fabric")).json();
  const fabric = { switches: new Table(switches), cables: new Table(cables), from, to };
  fabric.cablesOf = fabric.switches.rows.map(() => []);
  for (const cable of fabric.cables.rows) {
    for (const end of new Set([from[cable], to[cable]])) fabric.cablesOf[end]?.push(cable);
  }
  fabric.marksOf = groupBy(marks, ([, row]) => row);
  fabric.faulty = new Set(marks.map(([, , cable]) => cable));
  fabric.findings = [...new Set(marks.map(([finding]) => census.findings[finding]))];
  return fabric;
}

// [level, rows] pairs, from the top.
function levelsOf({ switches }) {
  return [...groupBy(switches.rows, (row) => switches.value("level", row))].sort(
    ([left], [right]) => right - left,
  );
}

function cableLines(fabric, levels, chosen) {
  const places = new Map();
  levels.forEach(([, rows], depth) => {
    rows.forEach((row, index) => {
      places.set(row, [`${(100 * (index + 0.5)) / rows.length}%`, 10 + 110 * depth]);
    });
  });
  const between = fabric.cables.rows.filter((cable) => fabric.from[cable] >= 0);
  const lines = [...groupBy(between, (cable) => `${fabric.from[cable]} ${fabric.to[cable]}`).values()].map(
    (cables) => {
      const ends = [fabric.from[cables[0]], fabric.to[cables[0]]];
      const [[x1, y1], [x2, y2]] = ends.map((end) => places.get(end));
      const style = cables.some((cable) => fabric.faulty.has(cable))
        ? "faulty"
        : ends.includes(chosen)
          ? "chosen"
          : "sound";
      return svg("line", { class: style, x1, y1, x2, y2, "stroke-width": Math.min(cables.length, 4) / 2 });
    },
  );
  // The last is drawn on top.
  const layers = ["sound", "chosen", "faulty"].map((style) =>
    lines.filter((line) => line.matches(`.${style}`)),
  );
  const dots = [...places].map(([row, [cx, cy]]) =>
    svg(
      "circle",
      {
        class: fabric.marksOf.has(row) ? "faulty" : "sound",
        cx,
        cy,
        r: row === chosen ? 8 : 5,
        "data-switch": row,
      },
      svg("title", {}, fabric.switches.shown("name", row)),
    ),
  );
  return svg(
    "svg",
    {
      class: "fabric",
      role: "img",
      "aria-label": "The cables between the switches",
      height: 110 * levels.length - 90,
    },
    layers,
    dots,
  );
}

function switchCards(fabric, row) {
  const { switches, cables } = fabric;
  const end = (cable, isOwn) => ((fabric.to[cable] === row) === isOwn ? "to" : "from");
  const ownPort = (cable) => cables.value(`${end(cable, true)}_port`, cable);
  const columns = [
    // First, where a phone shows it.
    { title: "", style: "narrow", draw: (cable) => fabric.faulty.has(cable) && badge("warn", "Warning") },
    { title: "Port", draw: ownPort },
    { title: "Leads to", draw: (cable) => cables.shown(end(cable, false), cable) },
    { title: "Its port", style: "number", draw: (cable) => cables.shown(`${end(cable, false)}_port`, cable) },
    ...["width", "rate"].map((name) => storedColumn(cables.column(name))),
  ];
  const findings = new Set((fabric.marksOf.get(row) ?? []).map(([finding]) => census.findings[finding]));
  return card(
    switches.shown("name", row),
    h(
      "p.muted",
      `${switches.shown("guid", row)} · ${counted(switches.value("hosts", row), "adapter")} · ${counted(switches.value("uplinks", row), "uplink")}`,
    ),
    findings.size > 0 && remarkList([...findings], findingItem),
    plainTable(
      fabric.cablesOf[row].toSorted((left, right) => ownPort(left) - ownPort(right)),
      columns,
    ),
  );
}

export async function fabricPage(state) {
  const fabric = await loadFabric();
  const { switches } = fabric;
  const levels = levelsOf(fabric);
  const [picture, details] = [h("div"), h("div", { "data-choice": "switch" })];
  const readout = h("p.readout", "Point at a switch to name it; click to see its cables.");
  const cells = switches.rows.map((row) => {
    const isFaulty = fabric.marksOf.has(row);
    const label = `${switches.shown("name", row)}: ${isFaulty ? "Warning" : "No finding"}`;
    return h(
      "button",
      {
        type: "button",
        class: `cell health-${isFaulty ? "warn" : "ok"}`,
        "aria-label": label,
        "data-switch": row,
      },
      isFaulty ? "!" : "",
    );
  });

  function choose(row) {
    const near = new Set(
      (fabric.cablesOf[row] ?? []).flatMap((cable) => [fabric.from[cable], fabric.to[cable]]),
    );
    cells.forEach((cell, other) => {
      cell.classList.toggle("far", row >= 0 && !near.has(other));
      cell.ariaPressed = String(other === row);
    });
    if (cells.length <= mostWithLines && levels.length > 1)
      picture.replaceChildren(cableLines(fabric, levels, row));
    details.replaceChildren(
      row >= 0 ? switchCards(fabric, row) : findingsCard("Findings", fabric.findings) || "",
    );
  }

  function open(row) {
    state.set("switch", row >= 0 ? switches.shown("guid", row) : "");
    choose(row);
    // Under a large picture, the cables would appear out of sight.
    if (row >= 0) details.querySelector(".card-head").scrollIntoView({ block: "nearest" });
  }

  function click({ target }) {
    if (!target.dataset.switch) return;
    const row = Number(target.dataset.switch);
    open(cells[row].ariaPressed === "true" ? -1 : row);
  }

  const names = switches.rows.map((row) => switches.shown("name", row));
  function find(name) {
    const row = names.indexOf(name);
    open(row);
    finder.setCustomValidity(name && row < 0 ? `No switch is named ${name}.` : "");
    finder.reportValidity();
    if (row >= 0) readout.textContent = cells[row].ariaLabel;
  }
  const finder = h("input", {
    type: "search",
    list: "switch-names",
    placeholder: "Find a switch",
    "aria-label": "Find a switch by name",
    input: () => finder.setCustomValidity(""),
    change: ({ target }) => find(target.value.trim()),
  });

  choose(switches.rows.findIndex((row) => switches.shown("guid", row) === state.get("switch")));
  const band = ([level, rows]) => [
    h("span.band-name", level === 1 ? "Leaves" : level === 2 ? "Spines" : `Level ${level}`),
    h(
      "div.cells",
      rows.map((row) => cells[row]),
    ),
  ];
  const legend = [
    { label: "No finding", style: "health-ok", count: cells.length - fabric.marksOf.size },
    { label: "Warning", style: "health-warn", mark: "!", count: fabric.marksOf.size },
  ];
  const describe = (cell) => {
    readout.textContent = cell.getAttribute("aria-label");
  };
  const inOrder = levels.flatMap(([, rows]) => rows.map((row) => cells[row]));
  return [
    h("h1", "Fabric"),
    card(
      `${counted(fabric.cables.rows.length, "cable")}`,
      h("p.muted", `As of ${switches.shown("read_time", 0).slice(0, 10)}`),
      h(
        "div.card-head",
        h("ul.legend", legendItems(legend.filter(({ count }) => count > 0))),
        finder,
        h(
          "datalist",
          { id: "switch-names" },
          names.map((value) => h("option", { value })),
        ),
      ),
      h(
        "div.switches",
        { click },
        picture,
        h(
          `div.map.${cells.length > 1000 ? "dense" : cells.length > 200 ? "medium" : "roomy"}`,
          roving(inOrder, describe),
          levels.map(band),
        ),
      ),
      readout,
    ),
    details,
  ];
}
