import {
  census,
  describeGpus,
  deviceLink,
  devicePlace,
  devicesOf,
  gpusOf,
  isInstance,
  modelOf,
  nodeLink,
  nodeName,
} from "./census.js";
import { h, scaledBytes } from "./dom.js";
import { linkToDevice, linkToNode } from "./findings.js";
import { healthBadge, healthLevels } from "./health.js";
import { browsableTable } from "./table.js";

// The pages "Nodes" and "GPUs": what their tables hold.

// Null for a column that this census has no value of.
function storedColumn(table, key, title, style) {
  const column = table.column(key);
  if (column.values.every((value) => value === null)) return null;
  const draw = (row) =>
    column.units === "bytes" && column.value(row)
      ? scaledBytes(column.value(row)).join(" ")
      : column.shown(row);
  return { key, title, style, value: (row) => column.value(row), draw };
}

// The first click brings the worst to the top.
function healthColumn(levels) {
  return {
    key: "health",
    title: "Health",
    value: (row) => -levels[row],
    draw: (row) => healthBadge(levels[row]),
  };
}

function healthFilter(levels) {
  const options = healthLevels.map(({ key, label }) => [key, label]);
  return { key: "health", title: "Health", options, keyOf: (row) => healthLevels[levels[row]].key };
}

function valueFilter(key, title, rows, keyOf) {
  const options = [...new Set(rows.map(keyOf))].filter(Boolean).sort();
  return { key, title, options: options.map((option) => [option, option]), keyOf };
}

// A link from a finding, a change or a kind narrows the table to its rows.
function narrowedList(state, member, allRows, title, makeTable) {
  const sources = { finding: census.findings, change: census.changes, kind: census.kinds };
  const key = Object.keys(sources).find((name) => sources[name][state.get(name)]?.[member]);
  const source = key && sources[key][state.get(key)];
  const everything = h("a", { href: location.hash.split("?")[0] }, "Show all");
  return [
    h("h1", title),
    source && h("p.narrowed", `Only this ${key}: ${source.message ?? source.label} `, everything),
    makeTable(source ? source[member] : allRows),
  ];
}

export function deviceColumns() {
  const { devices } = census;
  const address = (row) => devices.shown("pci_address", row) || "(no address)";
  return [
    {
      key: "slot",
      title: "Slot",
      style: "code",
      value: address,
      draw: (row) => linkToDevice(row, address(row)),
    },
    { key: "model", title: "Model", value: modelOf, draw: modelOf },
    healthColumn(census.deviceHealth),
    storedColumn(devices, "status", "Status"),
    storedColumn(devices, "serial", "Serial", "code"),
    storedColumn(devices, "vbios_version", "VBIOS", "code"),
    storedColumn(devices, "total_memory", "Memory", "number"),
    storedColumn(devices, "pcie_width", "PCIe", "number"),
    storedColumn(devices, "ecc_uncorrected_lifetime", "Uncorrected ECC", "number"),
    storedColumn(devices, "read_bandwidth", "Read", "number"),
  ].filter(Boolean);
}

function deviceText(row) {
  const names = ["uuid", "serial", "part_number", "vbios_version", "status"];
  const driver = census.nodes.shown("driver_version", census.nodeOf[row]);
  return [
    devicePlace(row),
    modelOf(row),
    driver,
    ...names.map((name) => census.devices.shown(name, row)),
  ].join(" ");
}

export function gpusPage(state) {
  const nodeOf = (row) => census.nodeOf[row];
  const hasInstances = census.totals.instances > 0;
  const typeOf = (row) => (isInstance(row) ? "MIG instance" : "GPU");
  return narrowedList(
    state,
    "devices",
    census.devices.rows,
    hasInstances ? "GPUs and MIG instances" : "GPUs",
    (rows) =>
      browsableTable(state, {
        noun: hasInstances ? "device" : "GPU",
        hint: "Search by node, model, UUID, serial or version",
        rows,
        columns: [
          { key: "node", title: "Node", value: nodeOf, draw: (row) => linkToNode(nodeOf(row)) },
          ...deviceColumns(),
        ],
        filters: [
          healthFilter(census.deviceHealth),
          valueFilter("model", "Model", rows, modelOf),
          valueFilter("status", "Status", rows, (row) => census.devices.shown("status", row)),
          hasInstances && valueFilter("type", "Type", rows, typeOf),
        ].filter(Boolean),
        linkOf: deviceLink,
        textOf: deviceText,
      }),
  );
}

function nodeText(node) {
  const names = ["hostname", "status", "driver_version", "kernel_version", "cpu_model"];
  const own = [nodeName(node), describeGpus(node), ...names.map((name) => census.nodes.shown(name, node))];
  return [...own, ...devicesOf(node).map(deviceText)].join(" ");
}

export function nodesPage(state) {
  const { nodes } = census;
  return narrowedList(state, "nodes", nodes.rows, "Nodes", (rows) =>
    browsableTable(state, {
      noun: "node",
      hint: "Search by name, model, UUID, serial or version",
      rows,
      columns: [
        { key: "node", title: "Node", value: (row) => row, draw: linkToNode },
        healthColumn(census.nodeHealth),
        storedColumn(nodes, "status", "Status"),
        { key: "gpus", title: "GPUs", value: (row) => gpusOf(row).length, draw: describeGpus },
        storedColumn(nodes, "driver_version", "Driver", "code"),
        storedColumn(nodes, "kernel_version", "Kernel", "code"),
        storedColumn(nodes, "cpu_cores", "Cores", "number"),
        storedColumn(nodes, "host_memory", "Host memory", "number"),
      ].filter(Boolean),
      filters: [
        healthFilter(census.nodeHealth),
        valueFilter("status", "Status", rows, (row) => nodes.shown("status", row)),
        valueFilter("driver", "Driver", rows, (row) => nodes.shown("driver_version", row)),
      ],
      linkOf: nodeLink,
      textOf: nodeText,
    }),
  );
}
