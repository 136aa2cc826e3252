import {
  census,
  deviceLink,
  devicePlace,
  gpuOf,
  groupBy,
  instancesOf,
  nodeLink,
  nodeName,
} from "./census.js";
import { card, counted, facts, foldedCard, growingList, h, picker, shortTime, wrappable } from "./dom.js";
import { badge } from "./health.js";

// Findings and changes: both are remarks on some nodes and devices.

export function severityBadge(severity) {
  return badge(severity, { fail: "Failure", warn: "Warning", waived: "Waived" }[severity] ?? "Note");
}

// Straight to the one GPU or node; for several, to the table of them.
function placeLink(remark, filter) {
  const { nodes, devices, place } = remark;
  if (nodes.length === 0) return h("span.place", place);
  let href = `#/${devices.length > 0 ? "gpus" : "nodes"}?${filter}`;
  if (devices.length === 1) href = deviceLink(devices[0]);
  else if (nodes.length === 1) href = nodeLink(nodes[0]);
  return h("a.place", { href, title: place }, place);
}

function sinceNote({ since }) {
  return since !== "" && h("span.since", `since ${since}`);
}

function clearedItem(finding) {
  return h(
    "li.remark",
    badge("ok", "Cleared"),
    h(
      "div",
      h(
        "p.subject",
        placeLink(finding, `cleared=${census.cleared.indexOf(finding)}`),
        h("code", finding.rule),
      ),
      h("p.muted", "Was: ", wrappable(finding.message)),
    ),
  );
}

export function findingItem(finding) {
  return h(
    "li.remark",
    severityBadge(finding.severity),
    h(
      "div",
      h(
        "p.subject",
        placeLink(finding, `finding=${census.findings.indexOf(finding)}`),
        h("code", finding.rule),
        ["new", "worse"].includes(finding.change) && badge("novel", finding.change),
        ["same", "worse"].includes(finding.change) && sinceNote(finding),
      ),
      h("p.message", wrappable(finding.message)),
      finding.remedy && h("p.remedy", finding.remedy),
    ),
  );
}

export function changeItem(change) {
  return h(
    "li.remark",
    badge("change", change.kind),
    h(
      "div",
      h("p.subject", placeLink(change, `change=${census.changes.indexOf(change)}`)),
      h("p.message", wrappable(change.message)),
    ),
  );
}

export function remarkList(remarks, draw, step = 100) {
  return growingList(h("ul.remarks"), remarks, draw, step);
}

export function remarksOnNode(remarks, node) {
  return remarks.filter((remark) => remark.nodes.includes(node));
}

// Its own, and those on the GPU that holds it or on the MIG instances that it holds.
export function remarksOnDevice(remarks, device) {
  const rows = [device, gpuOf(device), ...instancesOf(device)];
  return remarksOnNode(remarks, census.nodeOf[device]).filter(({ devices }) =>
    rows.some((row) => devices.includes(row)),
  );
}

export function findingsCard(title, findings) {
  return findings.length > 0 && card(title, null, remarkList(findings, findingItem));
}

// The rules that did not judge some of these nodes or devices, and why.
export function uncheckedCard(nodes, devices) {
  const lacks = (ranges, rows) =>
    ranges.some(([first, end]) => rows.some((row) => first <= row && row < end));
  const rules = [...census.skipped, ...census.partlySkipped].filter(
    (entry) => lacks(entry.nodeRanges, nodes) || lacks(entry.deviceRanges, devices),
  );
  if (rules.length === 0) return false;
  const names = new Set(rules.map(({ rule }) => rule));
  return foldedCard(`Not checked here: ${counted(names.size, "rule")}`, skippedFacts(rules));
}

// Each reason once, with the rules that it stopped.
export function skippedFacts(rules) {
  const lines = [...groupBy(rules, ({ reason }) => reason)].map(([reason, same]) => [
    same.map(({ rule }) => rule).join(", "),
    reason,
  ]);
  return h("div.reasons", facts(lines));
}

export function changesCard(changes) {
  return changes.length > 0 && card("Changes", null, remarkList(changes, changeItem, 20));
}

export function countChanges() {
  return census.changes.filter((change) => change.kind !== "not seen").length;
}

// "2 changes, 11 nodes gone"
export function describeChanges() {
  const { goneNodes } = census.previous;
  const gone = goneNodes > 0 && `${counted(goneNodes, "node")} gone`;
  return [(!gone || countChanges() > 0) && counted(countChanges(), "change"), gone]
    .filter(Boolean)
    .join(", ");
}

export function findingsPage() {
  const { findings, cleared, skipped, partlySkipped, passed, spec } = census;
  return [
    h("h1", "Findings"),
    card(
      counted(findings.length, "finding"),
      h("p.muted", `By the audit's rules${spec ? ` and ${spec}` : ""}`),
      findings.length > 0 ? remarkList(findings, findingItem) : h("p.empty", "The audit found nothing."),
    ),
    cleared.length > 0 &&
      card(`Cleared since ${census.previous.file}`, null, remarkList(cleared, clearedItem)),
    skipped.length > 0 && card("Not checked", null, skippedFacts(skipped)),
    partlySkipped.length > 0 && card("Checked in part", null, skippedFacts(partlySkipped)),
    passed.length > 0 && card("Passed", null, h("p.muted", passed.join(", "))),
  ];
}

export function changesPage(state) {
  const { file, created } = census.previous;
  const kinds = [...new Set(census.changes.map(({ kind }) => kind))].map((kind) => [kind, kind]);
  const choices = [["", "All"], ...kinds];
  const list = h("div");
  function draw(wanted) {
    const changes = census.changes.filter(({ kind }) => !wanted || kind === wanted);
    list.replaceChildren(...remarkList(changes, changeItem));
  }
  const chosen = state.choice("kind", choices);
  draw(chosen);
  return [
    h("h1", "Changes"),
    card(
      describeChanges(),
      h("p.muted", `Since ${file}${created ? `, ${shortTime(created)}` : ""}`),
      kinds.length > 1 &&
        h(
          "div.card-head",
          picker("Kind", "kind", choices, chosen, (kind) => draw(state.set("kind", kind))),
        ),
      census.changes.length > 0 ? list : h("p.empty", "Nothing changed."),
    ),
  ];
}

export function linkToNode(node) {
  return h("a", { href: nodeLink(node) }, nodeName(node));
}

export function linkToDevice(device, text = devicePlace(device)) {
  return h("a", { href: deviceLink(device) }, text);
}
