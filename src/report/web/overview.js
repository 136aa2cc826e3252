import { census } from "./census.js";
import { card, counted, growingList, h, scaled, scaledBytes, whole } from "./dom.js";
import { countChanges, findingItem } from "./findings.js";
import { levelOf } from "./health.js";
import { mapCard } from "./map.js";
import { spreadCard } from "./spread.js";

function verdict() {
  const nodes = census.nodes.rows.length;
  const withSeverity = (severity) =>
    census.findings.filter((finding) => finding.severity === severity).length;
  const [failures, warnings] = [withSeverity("fail"), withSeverity("warn")];
  const ailing = census.nodeHealth.filter((level) => level >= levelOf("warn")).length;
  const unseen = census.nodeHealth.filter((level) => level === levelOf("unseen")).length;
  const key = failures > 0 ? "fail" : warnings > 0 ? "warn" : "ok";
  let headline = `${whole(ailing)} of ${counted(nodes, "node")} ${ailing === 1 ? "needs" : "need"} attention`;
  if (key === "ok") headline = `No faults found on ${counted(nodes, "node")}`;
  else if (ailing === 0) headline = "The fleet needs attention";
  const link = (href, text) => h("a", { href }, text);
  const details = [
    failures > 0 && link("#/findings", counted(failures, "failure")),
    warnings > 0 && link("#/findings", counted(warnings, "warning")),
    unseen > 0 && link("#/nodes?health=unseen", `${counted(unseen, "node")} not fully seen`),
    census.skipped.length > 0 && link("#/findings", `${counted(census.skipped.length, "rule")} not checked`),
    census.previous &&
      link("#/changes", `${counted(countChanges(), "change")} since ${census.previous.file}`),
  ];
  return h(
    `section.verdict.${key}`,
    h("span.mark", { "aria-hidden": "true" }, { ok: "✓", warn: "!", fail: "×" }[key]),
    h("h1", headline),
    h("p", details),
  );
}

function totalsRow() {
  const { totals } = census;
  const tile = (name, [figure, unit], note) =>
    h(
      "div",
      h("dt", name),
      h("dd.figure", figure, unit && h("small", ` ${unit}`)),
      note && h("dd.muted", note),
    );
  const sum = (name, { value, gpus }, scale) =>
    tile(name, gpus > 0 ? scale(value) : ["–"], gpus < totals.gpus && `from ${counted(gpus, "GPU")}`);
  const rate = (unit) => (value) =>
    scaled(
      value,
      1000,
      ["G", "T", "P", "E"].map((prefix) => prefix + unit),
    );
  return h(
    "dl.totals",
    tile("Nodes", [whole(census.nodes.rows.length)]),
    tile("Boards", [whole(totals.boards)]),
    tile("GPUs", [whole(totals.gpus)]),
    tile("MIG instances", [whole(totals.instances)]),
    sum("Memory", totals.memory, scaledBytes),
    sum("Peak bandwidth", totals.bandwidth, rate("B/s")),
    sum("Peak FP32", totals.fp32, rate("FLOP/s")),
    sum("Peak FP64", totals.fp64, rate("FLOP/s")),
  );
}

function findingsCard() {
  const most = 6;
  const { findings } = census;
  return card(
    "Findings",
    findings.length > most && h("a", { href: "#/findings" }, `All ${whole(findings.length)}`),
    findings.length > 0
      ? h("ul.remarks.brief", findings.slice(0, most).map(findingItem))
      : h("p.empty", "The audit found nothing."),
  );
}

function kindsCard() {
  const kindItem = (kind) =>
    h(
      "li",
      h("span.count", whole(kind.nodes.length)),
      h("a", { href: `#/nodes?kind=${census.kinds.indexOf(kind)}` }, kind.label),
      h("span.hostlist", { title: kind.hostlist }, kind.hostlist),
    );
  return card("Kinds of node", null, growingList(h("ul.kinds"), census.kinds, kindItem, 12));
}

export function overviewPage(state) {
  return [
    verdict(),
    totalsRow(),
    h("div.halves", findingsCard(), kindsCard()),
    mapCard(state),
    spreadCard(state),
  ];
}
