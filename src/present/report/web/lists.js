import {
  census,
  describeGpus,
  deviceLink,
  devicePlace,
  devicesOf,
  gpuIndex,
  gpusOf,
  isFormer,
  isInstance,
  lastKnown,
  modelOf,
  nodeLink,
  nodeName,
  slotOf,
} from "./census.js";
import { hasValues, pickColumns, storedColumn, storedColumns } from "./columns.js";
import { h, scaledBytes, titleOf } from "./dom.js";
import { linkToDevice, linkToNode } from "./findings.js";
import { deviceHealth, healthBadge, healthLevels, nodeHealth } from "./health.js";
import { browsableTable, plainTable } from "./table.js";

// The pages "Nodes" and "GPUs": what their tables hold.

// By key, the usual columns in their order, with titles that are short enough to fit.
const usualOfDevices = {
  slot: "Slot",
  index: "Index",
  model: "Model",
  health: "Health",
  status: "Status",
  serial: "Serial",
  vbios_version: "VBIOS",
  memory: "Memory",
  pcie_width: "PCIe",
  ecc_uncorrected_lifetime: "Uncorrected ECC",
  read_bandwidth: "Read",
};

const usualOfNodes = {
  node: "Node",
  health: "Health",
  status: "Status",
  gpus: "GPUs",
  driver_version: "Driver",
  kernel_version: "Kernel",
  cpu_cores: "Cores",
  host_memory: "Host memory",
};

// The table's stored columns, and those that the page makes.
function offeredColumns(table, titles, made) {
  const offered = storedColumns(table);
  for (const column of made) offered.set(column.key, column);
  for (const column of pickColumns(offered, Object.keys(titles))) column.title = titles[column.key];
  return offered;
}

// The first click brings the worst to the top.
function healthColumn(levelOf) {
  return {
    key: "health",
    value: (row) => -levelOf(row),
    text: (row) => healthLevels[levelOf(row)].label,
    draw: (row) => healthBadge(levelOf(row)),
  };
}

function healthFilter(levelOf) {
  const options = healthLevels.map(({ key, label }) => [key, label]);
  return { key: "health", title: "Health", options, keyOf: (row) => healthLevels[levelOf(row)].key };
}

function valueFilter(key, title, rows, keyOf) {
  const options = [...new Set(rows.map(keyOf))].filter(Boolean).sort();
  return { key, title, options: options.map((option) => [option, option]), keyOf };
}

// A link from a finding, a change or a kind narrows the table to its rows.
function narrowedList(state, member, allRows, title, makeTable) {
  const sources = {
    finding: census.findings,
    cleared: census.cleared,
    change: census.changes,
    kind: census.kinds,
  };
  const key = Object.keys(sources).find((name) => sources[name][state.get(name)]?.[member]);
  const source = key && sources[key][state.get(key)];
  const everything = h("a", { href: location.hash.split("?")[0] }, "Show all");
  return [
    h("h1", title),
    source &&
      h(
        "p.narrowed",
        `Only this ${key === "cleared" ? "cleared finding" : key}: ${source.message ?? source.label} `,
        everything,
      ),
    makeTable(source ? source[member] : allRows),
  ];
}

// CUDA gives no size for a card in MIG mode, nor in an import.
function memoryOf(row) {
  return census.devices.value("total_memory", row) ?? census.devices.value("framebuffer_memory", row);
}

function deviceColumns() {
  const nodeOf = (row) => census.nodeOf[row];
  const serial = (row) => lastKnown("serial", row);
  const ofNode = [...census.nodes.columns.values()].filter(hasValues).map((stored) => ({
    ...storedColumn(stored, `nodes/${stored.name}`, nodeOf),
    title: titleOf(census.devices.columns.has(stored.name) ? `node_${stored.name}` : stored.name),
    group: "Its node",
  }));
  return offeredColumns(census.devices, usualOfDevices, [
    {
      key: "node",
      title: "Node",
      value: (row) => nodeName(nodeOf(row)),
      text: (row) => nodeName(nodeOf(row)),
      draw: (row) => linkToNode(nodeOf(row)),
    },
    {
      key: "slot",
      style: "code",
      hexadecimal: true,
      value: (row) => census.devices.value("pci_address", row),
      text: slotOf,
      draw: (row) => linkToDevice(row, slotOf(row)),
    },
    { key: "index", style: "number", value: gpuIndex, draw: gpuIndex },
    {
      key: "memory",
      style: "number",
      value: memoryOf,
      draw: (row) => (memoryOf(row) ? scaledBytes(memoryOf(row)).join(" ") : ""),
    },
    { key: "model", value: modelOf, draw: modelOf },
    { key: "serial", style: "code", value: serial, draw: serial },
    healthColumn(deviceHealth),
    ...ofNode,
  ]);
}

export function deviceTable(rows) {
  return plainTable(rows, pickColumns(deviceColumns(), Object.keys(usualOfDevices)), deviceLink);
}

function deviceText(row) {
  const names = ["name", "serial", "part_number", "vbios_version", "status"];
  const driver = census.nodes.shown("driver_version", census.nodeOf[row]);
  return [devicePlace(row), modelOf(row), driver, ...names.map((name) => lastKnown(name, row))].join(" ");
}

const deviceId = (row) => lastKnown("uuid", row);

// By its index, or by its PCI address with or without the domain.
function isGpuAt(row, place) {
  if (/^\d+$/.test(place)) return gpuIndex(row) === Number(place);
  const address = census.devices.shown("pci_address", row);
  return [address, address.slice(5), `0000${address}`].includes(place);
}

export function gpusPage(state) {
  const hasInstances = census.totals.instances > 0;
  const typeOf = (row) => (isInstance(row) ? "MIG instance" : "GPU");
  const all = census.devices.rows;
  return narrowedList(state, "devices", all, hasInstances ? "GPUs and MIG instances" : "GPUs", (rows) =>
    browsableTable(state, {
      noun: hasInstances ? "device" : "GPU",
      hint: "Search by node, model, slot, UUID, serial or version",
      rows,
      unlisted: (row) => rows === all && isFormer(row),
      offered: deviceColumns(),
      usual: ["node", ...Object.keys(usualOfDevices)],
      filters: [
        healthFilter(deviceHealth),
        valueFilter("model", "Model", rows, modelOf),
        valueFilter("status", "Status", rows, (row) => census.devices.shown("status", row)),
        hasInstances && valueFilter("type", "Type", rows, typeOf),
      ].filter(Boolean),
      linkOf: deviceLink,
      textOf: deviceText,
      idsOf: deviceId,
      nameOf: (row) => nodeName(census.nodeOf[row]),
      hasGpu: isGpuAt,
    }),
  );
}

function nodeText(node) {
  const names = ["hostname", "status", "driver_version", "kernel_version", "cpu_model"];
  const chassis = ["system_vendor", "system_model", "system_serial", "bios_version"];
  const own = [...names, ...chassis].map((name) => census.nodes.shown(name, node));
  return [nodeName(node), ...own, ...devicesOf(node).map(deviceText)].join(" ");
}

export function nodesPage(state) {
  const { nodes } = census;
  return narrowedList(state, "nodes", nodes.rows, "Nodes", (rows) =>
    browsableTable(state, {
      noun: "node",
      hint: "Search by name, model, UUID, serial or version",
      rows,
      offered: offeredColumns(nodes, usualOfNodes, [
        { key: "node", value: nodeName, text: nodeName, draw: linkToNode },
        { key: "gpus", value: (row) => gpusOf(row).length, draw: describeGpus },
        healthColumn(nodeHealth),
      ]),
      usual: Object.keys(usualOfNodes),
      filters: [
        healthFilter(nodeHealth),
        valueFilter("status", "Status", rows, (row) => nodes.shown("status", row)),
        valueFilter("driver", "Driver", rows, (row) => nodes.shown("driver_version", row)),
      ],
      linkOf: nodeLink,
      textOf: nodeText,
      idsOf: (node) => devicesOf(node).map(deviceId).join(" "),
      nameOf: nodeName,
      hasGpu: (node, place) => gpusOf(node).some((row) => isGpuAt(row, place)),
    }),
  );
}
