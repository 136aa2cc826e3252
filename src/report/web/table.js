import { counted, h, picker, whole } from "./dom.js";

// A table of nodes or devices that sorts, searches, filters and pages.
// A column is {key, title, value(row), draw(row), numeric}; `value` gives a number, a text or null.

const pageLength = 50;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

// Gaps go last in both directions. Each distinct value is ranked once, since collating is slow.
function sortedRows(rows, column, descending) {
  const values = rows.map((row) => column.value(row) ?? "");
  const distinct = [...new Set(values)].filter((value) => value !== "");
  distinct.sort(typeof distinct[0] === "number" ? (left, right) => left - right : naturalOrder);
  if (descending) distinct.reverse();
  const rankOf = new Map(distinct.map((value, rank) => [value, rank]));
  const ranks = values.map((value) => rankOf.get(value) ?? distinct.length);
  return [...rows.keys()].sort((left, right) => ranks[left] - ranks[right]).map((index) => rows[index]);
}

function tableRow(row, columns, linkOf) {
  const open = (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) location.hash = linkOf(row);
  };
  const cells = columns.map((column) => h("td", { class: column.style }, column.draw(row)));
  return h("tr", { click: open }, cells);
}

export function plainTable(rows, columns, linkOf) {
  const headings = columns.map(({ title, style }) => h("th", { scope: "col", class: style }, title));
  const body = rows.map((row) => tableRow(row, columns, linkOf));
  return h("div.scroller", h("table", h("thead", h("tr", headings)), h("tbody", body)));
}

// A filter is {key, title, options, keyOf(row)}; `textOf` gives what the search looks in.
export function browsableTable(state, { noun, rows, columns, filters, linkOf, textOf, hint }) {
  const table = plainTable([], columns, linkOf);
  const status = h("p.muted", { role: "status" });
  const turn = (step) => () => showPage(Number(state.get("page") || 1) + step);
  const previous = h("button", { type: "button", click: turn(-1) }, "Previous");
  const next = h("button", { type: "button", click: turn(1) }, "Next");
  const headings = [...table.querySelectorAll("th")];
  const texts = [];
  let sorted = rows;
  let matching = rows;

  function showPage(wanted) {
    const pages = Math.max(1, Math.ceil(matching.length / pageLength));
    const page = Math.min(Math.max(1, Math.floor(wanted) || 1), pages);
    state.set("page", page > 1 ? page : "");
    const first = (page - 1) * pageLength;
    const shown = matching.slice(first, first + pageLength);
    table.querySelector("tbody").replaceChildren(...shown.map((row) => tableRow(row, columns, linkOf)));
    const range = pages > 1 ? `${whole(first + 1)} to ${whole(first + shown.length)} of ` : "";
    status.textContent = matching.length > 0 ? range + counted(matching.length, noun) : "Nothing matches";
    previous.disabled = page === 1;
    next.disabled = page === pages;
  }

  function applyFilters(page = 1) {
    const words = state.get("q").toLowerCase().split(/\s+/).filter(Boolean);
    const holds = (row, word) => {
      texts[row] ??= textOf(row).toLowerCase();
      return texts[row].includes(word);
    };
    matching = words.length > 0 ? sorted.filter((row) => words.every((word) => holds(row, word))) : sorted;
    for (const { key, keyOf } of filters) {
      const wanted = state.get(key);
      if (wanted) matching = matching.filter((row) => keyOf(row) === wanted);
    }
    showPage(page);
  }

  function applySort(page = 1) {
    const descending = state.get("sort").startsWith("-");
    const column = columns.find(({ key }) => key === state.get("sort").replace(/^-/, ""));
    sorted = column ? sortedRows(rows, column, descending) : rows;
    headings.forEach((heading, index) => {
      heading.setAttribute(
        "aria-sort",
        columns[index] !== column ? "none" : descending ? "descending" : "ascending",
      );
    });
    applyFilters(page);
  }

  columns.forEach(({ key, title }, index) => {
    const click = () => {
      state.set("sort", state.get("sort") === key ? `-${key}` : key);
      applySort();
    };
    headings[index].replaceChildren(h("button", { type: "button", click }, title));
  });
  const refilter = (key) => (value) => {
    state.set(key, value);
    applyFilters();
  };
  const search = h("input", {
    type: "search",
    value: state.get("q"),
    placeholder: hint,
    "aria-label": hint,
    input: (event) => refilter("q")(event.target.value),
  });
  const pickers = filters.map(({ key, title, options }) =>
    picker(title, key, [["", "All"], ...options], state.get(key), refilter(key)),
  );
  applySort(Number(state.get("page")));
  return h("section.card", h("div.toolbar", search, pickers), table, h("div.pager", status, previous, next));
}
