import {
  census,
  describeGpus,
  deviceLink,
  devicePlace,
  devicesOf,
  gpuOf,
  groupBy,
  modelOf,
  nodeName,
} from "./census.js";
import { card, facts, h, shortTime, whole } from "./dom.js";
import {
  changesCard,
  findingItem,
  linkToDevice,
  linkToNode,
  remarkList,
  remarksOnDevice,
  remarksOnNode,
} from "./findings.js";
import { healthBadge } from "./health.js";
import { deviceColumns } from "./lists.js";
import { smLayoutCard } from "./sm_layout.js";
import { plainTable } from "./table.js";

// The pages of one node and of one GPU.

function valueOrReason(table, name, row) {
  const column = table.column(name);
  return column.value(row) === null ? h("span.muted", column.label(row)) : column.label(row);
}

function attributesCard(table, row) {
  const groups = groupBy(table.columns.values(), (column) => column.group);
  const sections = [...groups].map(([group, columns]) => {
    const pairs = columns.map(({ name, description }) => [
      name,
      valueOrReason(table, name, row),
      description,
    ]);
    return h("details", { open: columns.length <= 20 }, h("summary", group), facts(pairs));
  });
  return card("All attributes", null, h("div.attributes", sections));
}

function pageHead(trail, title, level, subtitle, tools) {
  return h(
    "div.page-head",
    h("nav.trail", { "aria-label": "Trail" }, trail),
    h("div.title", h("h1", title), healthBadge(level), tools),
    h("p.subtitle.muted", subtitle),
  );
}

function statusNote(table, row) {
  const detail = table.shown("status_detail", row);
  return detail && h("p.status-note", `${table.shown("status", row)}: ${detail}`);
}

export function nodePage(node) {
  const { nodes } = census;
  const findings = remarksOnNode(census.findings, node);
  const devices = devicesOf(node);
  const driver = nodes.shown("driver_version", node);
  const subtitle = describeGpus(node) + (driver && ` · driver ${driver}`);
  return [
    pageHead(h("a", { href: "#/nodes" }, "Nodes"), nodeName(node), census.nodeHealth[node], subtitle),
    statusNote(nodes, node),
    findings.length > 0 && card("Findings", null, remarkList(findings, findingItem)),
    devices.length > 0 && card("GPUs", null, plainTable(devices, deviceColumns(), deviceLink)),
    changesCard(remarksOnNode(census.changes, node)),
    attributesCard(nodes, node),
  ];
}

function identityFacts(device) {
  const node = census.nodeOf[device];
  const own = (name) => {
    const earlier = census.previous?.lastKnown[device]?.[name];
    return earlier
      ? [earlier, h("span.muted", " (earlier census)")]
      : valueOrReason(census.devices, name, device);
  };
  return facts([
    ["Product", own("name")],
    ["Serial number", own("serial")],
    ["UUID", own("uuid")],
    ["Part number", own("part_number")],
    ["PCI id", own("pci_id")],
    ["Node", linkToNode(node)],
    ["Slot (PCI address)", own("pci_address")],
    ["Module on the baseboard", own("module_id")],
    ["VBIOS", own("vbios_version")],
    ["InfoROM image", own("inforom_image_version")],
    ["Driver", valueOrReason(census.nodes, "driver_version", node)],
    ["Status", own("status")],
    ["Scanned", shortTime(census.nodes.shown("scan_time", node))],
  ]);
}

// Every counter that the device reports; those above zero stand out.
function errorFacts(device) {
  const counters = [...census.devices.columns.values()].filter(
    (column) => column.class === "counter" && column.value(device) !== null,
  );
  if (counters.length === 0) return h("p.empty", "The device reported no error counts.");
  return facts(
    counters.map((column) => [
      column.description || column.name,
      h(column.value(device) > 0 ? "strong.raised" : "span", column.label(device)),
      column.name,
    ]),
  );
}

// This part, and the page's head, are what prints.
function rmaSheet(device) {
  const printed = 6;
  const findings = remarksOnDevice(census.findings, device);
  const unprinted = findings.slice(printed).map((finding) => finding.rule);
  return h(
    "div.sheet",
    h(
      "div.halves",
      card("Identity", null, identityFacts(device)),
      card("Error counts", null, errorFacts(device)),
    ),
    card(
      "Findings",
      null,
      findings.length > 0
        ? remarkList(findings, findingItem)
        : h("p.empty", "The audit found nothing on this GPU."),
      unprinted.length > 0 &&
        h("p.print-only.unprinted", `${whole(unprinted.length)} more: ${unprinted.join(", ")}`),
    ),
    h(
      "div.print-only.blanks",
      ["RMA number", "Reported by", "Date"].map((label) => h("span", label)),
    ),
  );
}

export async function devicePage(device, state) {
  const gpu = gpuOf(device);
  const instances = devicesOf(census.nodeOf[device]).filter((row) => row !== device && gpuOf(row) === device);
  const trail = [
    h("a", { href: "#/nodes" }, "Nodes"),
    linkToNode(census.nodeOf[device]),
    gpu !== device && linkToDevice(gpu, modelOf(gpu)),
  ];
  const printButton = h("button", { type: "button", click: () => window.print() }, "Print RMA sheet");
  return h(
    "div.device-page",
    h("p.print-only.sheet-title", "RMA sheet"),
    pageHead(trail, modelOf(device), census.deviceHealth[device], devicePlace(device), printButton),
    statusNote(census.devices, device),
    rmaSheet(device),
    h(
      "div.screen-only",
      instances.length > 0 && card("MIG instances", null, plainTable(instances, deviceColumns(), deviceLink)),
      changesCard(remarksOnDevice(census.changes, device)),
      await smLayoutCard(device, state),
      attributesCard(census.devices, device),
    ),
  );
}
