// Unpacks the data that src/present/report/ put in the page.

export async function inflate(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

// Each distinct value once, and per row its code. src/present/report/packed_table.hpp describes the runs.
class Column {
  constructor(packed, rows) {
    Object.assign(this, packed);
    this.rows = rows;
  }

  code(row) {
    if (!this.codes) {
      this.codes = new Uint32Array(this.rows);
      let at = 0;
      let fresh = 0;
      for (const code of this.runs) {
        if (code >= 0) this.codes[at++] = code === 0 ? fresh++ : code - 1;
        else {
          this.codes.fill(this.codes[at - 1], at, at - code);
          at -= code;
        }
      }
    }
    return this.codes[row];
  }

  // A number, a text, or null for a gap.
  value(row) {
    return this.values[this.code(row)];
  }

  // With its units; for a gap, the reason.
  label(row) {
    return this.labels[this.code(row)] || String(this.value(row));
  }

  shown(row) {
    return this.value(row) === null ? "" : this.label(row);
  }
}

export class Table {
  constructor({ rows, columns }) {
    this.rows = Array.from({ length: rows }, (_, row) => row);
    this.columns = new Map(columns.map((packed) => [packed.name, new Column(packed, rows)]));
    this.lacking = new Column({ values: [null], labels: ["missing (skipped)"], runs: [] }, rows);
  }

  column(name) {
    return this.columns.get(name) ?? this.lacking;
  }

  value(name, row) {
    return this.column(name).value(row);
  }

  shown(name, row) {
    return this.column(name).shown(row);
  }
}

// Keys for links. A name that repeats gets a number.
class Keys {
  constructor(names) {
    this.rows = new Map();
    this.keys = names.map((name, row) => {
      const key = this.rows.has(name) ? `${name}~${row}` : name;
      this.rows.set(key, row);
      return key;
    });
  }
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function median(sorted) {
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// Everything that the views read. loadCensus fills it. The two tables end with rows for what this census
// lacks: nodes that the specification or the earlier census has, and the earlier census's GPUs.
export const census = {};

export async function loadCensus() {
  Object.assign(census, await (await inflate("census")).json());
  for (const name of ["nodes", "devices"]) census[name] = new Table(census[name]);
  const { nodes, devices } = census;
  census.nodeOf = nodes.rows.flatMap((node) => devicesOf(node).map(() => node));
  census.present = devices.rows.slice(0, census.nodeOf.length);
  census.former = devices.rows.slice(census.nodeOf.length);
  census.nodeOf = census.nodeOf.concat(census.nodesOfFormer);
  census.gpus = census.present.filter((row) => !isInstance(row));
  for (const name of ["nodeHealth", "nodeRead"]) census[name] = new Column(census[name], nodes.rows.length);
  for (const name of ["deviceHealth", "models"]) census[name] = new Column(census[name], devices.rows.length);
  census.nodeKeys = new Keys(nodes.rows.map(nodeName));
  census.deviceKeys = new Keys(devices.rows.map((row) => lastKnown("uuid", row) || devicePlace(row)));
  for (const figure of census.figures) figure.groupOf = new Column(figure.groupOf, census.present.length);
}

// What only one node's or GPU's view needs lies in blocks of rows. Gives the block, and the row's place in it.
export async function loadBlock(name, row) {
  const rows = census.blockRows[name];
  return [await inflate(`${name}-${Math.floor(row / rows)}`), row % rows];
}

export function devicesOf(node) {
  const first = census.nodes.value("first_device", node) ?? 0;
  return census.devices.rows.slice(first, first + (census.nodes.value("device_count", node) ?? 0));
}

export function isFormer(device) {
  return device >= census.present.length;
}

// A GPU that no longer answers is still known by what it told the earlier census.
export function lastKnown(name, device) {
  return census.devices.shown(name, device) || (census.lastKnown[device]?.[name] ?? "");
}

export function isInstance(device) {
  return Boolean(census.devices.value("parent_uuid", device));
}

// The GPU that holds a MIG instance; for any other device, itself.
export function gpuOf(device) {
  if (!isInstance(device)) return device;
  const parent = census.devices.value("parent_uuid", device);
  return (
    devicesOf(census.nodeOf[device]).find((row) => census.devices.value("uuid", row) === parent) ?? device
  );
}

export function gpusOf(node) {
  return devicesOf(node).filter((device) => !isInstance(device));
}

// In PCI order, as the command line counts. A MIG instance has its GPU's; a GPU that is gone has none.
export function gpuIndex(device) {
  const index = gpusOf(census.nodeOf[device]).indexOf(gpuOf(device));
  return index < 0 ? null : index;
}

export function nodeName(node) {
  return census.nodes.shown("name", node) || "(no name)";
}

// Whether its GPUs could be listed.
export function wasRead(node) {
  return census.nodeRead.value(node) === 1;
}

export function modelOf(device) {
  return census.models.value(device);
}

export function instancesOf(gpu) {
  return devicesOf(census.nodeOf[gpu]).filter((row) => row !== gpu && gpuOf(row) === gpu);
}

// MIG instances have their GPU's address, so they add their ids.
export function slotOf(device) {
  const address = census.devices.shown("pci_address", device) || "(no address)";
  if (!isInstance(device)) return address;
  const [gi, ci, uuid] = ["gpu_instance_id", "compute_instance_id", "uuid"].map((name) =>
    census.devices.shown(name, device),
  );
  return `${address} ${gi ? `GI ${gi} CI ${ci}` : uuid.slice(0, 12)}`;
}

export function devicePlace(device) {
  return `${nodeName(census.nodeOf[device])} ${slotOf(device)}`;
}

// "8 × H100 80GB HBM3"
export function describeGpus(node) {
  const parts = [...groupBy(gpusOf(node), modelOf)].map(([model, rows]) => `${rows.length} × ${model}`);
  return parts.join(", ") || (wasRead(node) ? "no GPUs" : "not read");
}

export function nodeLink(node) {
  return `#/node/${encodeURIComponent(census.nodeKeys.keys[node])}`;
}

export function deviceLink(device) {
  return `#/gpu/${encodeURIComponent(census.deviceKeys.keys[device])}`;
}
