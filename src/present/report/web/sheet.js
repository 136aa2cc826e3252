import { census, loadBlock } from "./census.js";
import { card, facts, h, wrappable } from "./dom.js";
import { severityBadge } from "./findings.js";

// Draws a card's RMA sheet. src/analyse/rma/ decides what is on it, and src/present/report/sheet_blocks.hpp how it is packed.

async function loadSheet(gpu) {
  const [block, place] = await loadBlock("sheets", gpu);
  const sheets = (await block.json()).slice(0, place + 1).filter(Boolean);
  const unpackSection = ([title, form, note, lines], last) => ({
    title,
    form,
    note,
    lines: lines.map((line, index) => line || last.lines[index]),
  });
  return sheets.reduce(
    (last, sheet) =>
      sheet.map((section, index) => (section ? unpackSection(section, last[index]) : last[index])),
    [],
  );
}

function factLines(lines) {
  return facts(
    lines.map(([label, value, note, mark]) => [
      label,
      [
        h({ raised: "strong.raised", lacking: "span.muted" }[mark] ?? "span", value),
        note && " ",
        note && h("span.muted.dated", `(${note})`),
      ],
    ]),
  );
}

function remarkLines(lines) {
  const item = ([label, value, note, mark]) =>
    h(
      "li.remark",
      severityBadge(mark),
      h(
        "div",
        h("p.subject", h("code", label)),
        h("p.message", wrappable(value)),
        note && h("p.remedy", note),
      ),
    );
  return h("ul.remarks", lines.map(item));
}

function passageLines(lines) {
  const item = ([label, value, note]) =>
    h("li", h("strong", label), note && h("span.muted", ` (${note})`), h("p.code", value));
  return h("ul.passages", lines.map(item));
}

function sheetSection({ title, form, note, lines }) {
  const draw = { facts: factLines, remarks: remarkLines, passages: passageLines }[form];
  const section = card(title, null, note && h("p.muted", note), lines.length > 0 && draw(lines));
  section.classList.add(`of-${form}`);
  return section;
}

export async function rmaSheet(gpu) {
  const rowIn = { devices: gpu, nodes: census.nodeOf[gpu] };
  const lookUp = ([table, column]) => census[table].column(column).label(rowIn[table]);
  const filled = ([label, value, ...rest]) => [label, Array.isArray(value) ? lookUp(value) : value, ...rest];
  const sections = (await loadSheet(gpu))
    .filter(({ note, lines }) => note || lines.length > 0)
    .map((section) => sheetSection({ ...section, lines: section.lines.map(filled) }));
  const isFacts = (section) => section.classList.contains("of-facts");
  return h(
    "div.sheet",
    h("div.sheet-facts", sections.filter(isFacts)),
    sections.filter((section) => !isFacts(section)),
    h(
      "div.print-only.blanks",
      ["RMA number", "Reported by", "Date"].map((label) => h("span", label)),
    ),
  );
}
