import { census, loadBlock, Table } from "./census.js";
import { storedColumn } from "./columns.js";
import { card, counted, foldedCard, growingList, h, svg, titleOf } from "./dom.js";
import { badge } from "./health.js";
import { plainTable, tableRow } from "./table.js";

// A node's rows in each node table, whether or not this version knows the table.

// {tables, matrix, chart}, as src/present/report/node_blocks.hpp packs them. A table is {name, description, table, rows, slow,
// gap}, where `gap` is why the node's rows were not read, or empty.
export async function loadNode(node) {
  if (node >= census.totals.nodes) return { tables: [] };
  const [block, place] = await loadBlock("nodes", node);
  const { tables, matrices, charts } = await block.json();
  const unpack = (packed) => {
    const { name, description, slow, starts, gaps } = packed;
    const table = new Table(packed);
    const rows = table.rows.slice(starts[place], starts[place + 1]);
    return { name, description, table, rows, slow, gap: gaps[place] };
  };
  return { tables: tables.map(unpack), matrix: matrices[place], chart: charts[place] };
}

export function burnInCard({ chart }) {
  if (!chart) return false;
  const { panels, viewBox, period, addresses } = chart;
  const panel = ({ title, range, lines }) =>
    h(
      "div",
      h("strong", title),
      h("p", range),
      svg(
        "svg",
        { role: "img", "aria-label": `${title} over time`, viewBox },
        lines.map((points) => svg("polyline", { points })),
      ),
    );
  const legend = h(
    "p",
    period,
    addresses.map((address) => h("span", address)),
  );
  return card("Burn-in", null, h("div.load-chart", panels.map(panel), legend));
}

// By table and column, which values say that a link is down or corrupts data.
const badValues = {
  "nics/state": (state) => !state.startsWith("active"),
  "nics/bond_members_down": Boolean,
  "transfers/errors": Boolean,
};

function drawValue(tableName, stored, row) {
  if (stored.value(row) === null) return h("span.muted", { title: stored.label(row) }, "–");
  // To the second, and with a place to wrap.
  if (stored.name.endsWith("_time")) return stored.label(row).replace(/T([\d:]{8})[.\d]*Z$/, " $1\u00a0UTC");
  const isBad = badValues[`${tableName}/${stored.name}`]?.(stored.value(row));
  return isBad ? badge("warn", stored.label(row)) : stored.label(row);
}

// Long texts wrap, so that the table fits the page.
function drawnColumn(tableName, stored, rows) {
  const column = storedColumn(stored);
  const long = rows.map((row) => stored.shown(row)).filter((text) => text.length >= 20);
  const wrapping = long.length > 0 && (long.some((text) => text.includes(" ")) ? "prose" : "long");
  const style = [column.style, wrapping].filter(Boolean).join(" ");
  return { ...column, style, draw: (row) => drawValue(tableName, stored, row) };
}

// A wide table says once what all its rows share, which leaves what tells them apart.
function splitColumns(table, rows) {
  const held = [...table.columns.values()].filter((stored) => rows.some((row) => stored.value(row) !== null));
  const isShared = (stored) =>
    held.length > 8 && rows.every((row) => stored.code(row) === stored.code(rows[0]));
  return [held.filter((stored) => !isShared(stored)), held.filter(isShared)];
}

function rowsTable(rows, columns) {
  const scroller = plainTable([], columns);
  scroller.classList.add("uncut");
  const [, more] = growingList(scroller.querySelector("tbody"), rows, (row) => tableRow(row, columns), 32);
  return [scroller, more];
}

export function nodeTableCard({ name, description, table, rows, gap }, folded) {
  const title = titleOf(name);
  if (gap) return card(title, h("p.empty", `Not read (${gap})`));
  if (rows.length === 0) return card(title, h("p.empty", "None"));
  const [varying, shared] = splitColumns(table, rows);
  const sharedItem = (stored) =>
    h(
      "li",
      h("span.muted", { title: stored.description }, titleOf(stored.name)),
      " ",
      drawValue(name, stored, rows[0]),
    );
  const content = [
    ...(varying.length > 0
      ? rowsTable(
          rows,
          varying.map((stored) => drawnColumn(name, stored, rows)),
        )
      : []),
    shared.length > 0 &&
      h("ul.shared", rows.length > 1 && h("li", h("strong", "In every row:")), shared.map(sharedItem)),
  ];
  const size = counted(rows.length, "row");
  if (folded) return foldedCard(`${title}: ${size}`, ...content);
  return card(title, h("p.muted", { title: description }, size), ...content);
}
