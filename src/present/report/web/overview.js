import { census } from "./census.js";
import { card, counted, growingList, h, scaled, scaledBytes, whole } from "./dom.js";
import { describeChanges, findingItem, skippedFacts } from "./findings.js";
import { countNodesByHealth } from "./health.js";
import { mapCard } from "./map.js";
import { spreadCard } from "./spread.js";

const withSeverity = (severity) => census.findings.filter((finding) => finding.severity === severity).length;

function verdict() {
  const counts = countNodesByHealth();
  const { tone, text } = census.headline;
  const link = (href, count, noun, rest = "") => count > 0 && h("a", { href }, counted(count, noun) + rest);
  const nodesThatAre = (key, rest) => link(`#/nodes?health=${key}`, counts[key], "node", rest);
  const details = [
    link("#/findings", withSeverity("fail"), "failure"),
    link("#/findings", withSeverity("warn"), "warning"),
    link("#/findings", census.cleared.length, "finding", " cleared"),
    nodesThatAre("part", " checked in part"),
    nodesThatAre("unseen", " not checked"),
    nodesThatAre("waived", " waived"),
    link("#/findings", new Set(census.skipped.map(({ rule }) => rule)).size, "rule", " not checked"),
    census.previous && h("a", { href: "#/changes" }, `${describeChanges()} since ${census.previous.file}`),
  ];
  return h(
    `section.verdict.${tone}`,
    h("span.mark", { "aria-hidden": "true" }, { ok: "✓", unsure: "?", warn: "!", fail: "×" }[tone]),
    h("h1", text),
    h("p", details),
  );
}

function totalsRow() {
  const { totals } = census;
  const tile = (name, [figure, unit], ...notes) =>
    h(
      "div",
      h("dt", name),
      h("dd.figure", figure, unit && h("small", ` ${unit}`)),
      notes.map((note) => note && h("dd.muted", note)),
    );
  const nodes = census.nodes.rows.length;
  const ofNodes = totals.nodesRead < nodes && `from ${whole(totals.nodesRead)} of ${counted(nodes, "node")}`;
  const sum = (name, { value, gpus }, scale) =>
    tile(
      name,
      gpus > 0 ? scale(value) : ["–"],
      ofNodes,
      gpus < totals.gpus && `from ${whole(gpus)} of ${counted(totals.gpus, "GPU")}`,
    );
  const rate = (unit) => (value) =>
    scaled(
      value,
      1000,
      ["G", "T", "P", "E"].map((prefix) => prefix + unit),
    );
  return h(
    "dl.totals",
    tile("Nodes", [whole(nodes)], ofNodes && `${whole(totals.nodesRead)} read`),
    tile("Boards", [whole(totals.boards)], ofNodes),
    tile("GPUs", [whole(totals.gpus)], ofNodes),
    tile("MIG instances", [whole(totals.instances)], ofNodes),
    sum("Memory", totals.memory, scaledBytes),
    sum("Peak bandwidth", totals.bandwidth, rate("B/s")),
    sum("Peak FP32", totals.fp32, rate("FLOP/s")),
    sum("Peak FP64", totals.fp64, rate("FLOP/s")),
  );
}

function firstFindingsCard() {
  const [full, part, none] = census.gpusChecked;
  const most = 6;
  const { findings } = census;
  const unread = [...census.skipped, ...census.partlySkipped].filter(
    ({ nodeRanges, deviceRanges }) => nodeRanges.length + deviceRanges.length > 0,
  );
  return card(
    "Findings",
    findings.length > most && h("a", { href: "#/findings" }, `All ${whole(findings.length)}`),
    findings.length > 0
      ? h("ul.remarks.brief", findings.slice(0, most).map(findingItem))
      : h("p.empty", "The audit found nothing in what it could check."),
    h(
      "p.coverage.muted",
      `${counted(full, "GPU")} checked in full, ${whole(part)} in part, ${whole(none)} not at all.`,
    ),
    census.headline.tone === "unsure" && unread.length > 0 && [h("h3", "Not checked"), skippedFacts(unread)],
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
    h("div.halves", firstFindingsCard(), kindsCard()),
    mapCard(state),
    spreadCard(state),
  ];
}
