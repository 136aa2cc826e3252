import { census, gpuOf } from "./census.js";
import { h } from "./dom.js";

// From best to worst. A mark goes with each colour, so that colour is never the only sign.
export const healthLevels = [
  { key: "ok", label: "Healthy", mark: "" },
  { key: "unseen", label: "Not fully seen", mark: "?" },
  { key: "warn", label: "Warning", mark: "!" },
  { key: "fail", label: "Failure", mark: "×" },
];

export function levelOf(key) {
  return Math.max(
    0,
    healthLevels.findIndex((level) => level.key === key),
  );
}

// Gives each node and device the worst level of its findings. A node takes on that of its devices, and
// a MIG instance that of its GPU.
export function rateHealth() {
  const { nodes, devices } = census;
  census.nodeHealth = new Uint8Array(nodes.rows.length);
  census.deviceHealth = new Uint8Array(devices.rows.length);
  const raise = (levels, row, level) => {
    levels[row] = Math.max(levels[row], level);
  };
  // Hidden from the scan, or with a fault that the specification waives: neither is known to be healthy.
  const markUnseen = (table, levels, seen) => {
    for (const row of table.rows) {
      if (!seen.includes(table.value("status", row))) levels[row] = levelOf("unseen");
    }
  };
  markUnseen(nodes, census.nodeHealth, ["ok", "no_gpus"]);
  markUnseen(devices, census.deviceHealth, ["ok", "busy"]);
  for (const finding of census.findings) {
    const level = levelOf(finding.severity);
    for (const node of finding.nodes) raise(census.nodeHealth, node, level);
    for (const device of finding.devices) raise(census.deviceHealth, device, level);
  }
  for (const device of devices.rows) {
    raise(census.deviceHealth, device, census.deviceHealth[gpuOf(device)]);
    raise(census.nodeHealth, census.nodeOf[device], census.deviceHealth[device]);
  }
}

export function badge(key, label) {
  return h("span", { class: `badge ${key}` }, label);
}

export function healthBadge(level) {
  return badge(healthLevels[level].key, healthLevels[level].label);
}
