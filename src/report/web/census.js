// Unpacks the data that src/report/ put in the page.

export async function inflate(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

// Each distinct value once, and per row its code. A negative code repeats the last one that many times.
class Column {
  constructor(packed, rows) {
    Object.assign(this, packed);
    this.rows = rows;
  }

  code(row) {
    if (!this.codes) {
      this.codes = new Uint32Array(this.rows);
      let at = 0;
      for (const code of this.runs) {
        if (code >= 0) this.codes[at++] = code;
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

class Table {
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

// Everything that the views read. loadCensus fills it.
export const census = {};

export async function loadCensus() {
  Object.assign(census, await (await inflate("census")).json());
  const nodes = new Table(census.nodes);
  const devices = new Table(census.devices);
  Object.assign(census, { nodes, devices, models: new Column(census.models, devices.rows.length) });
  census.nodeOf = nodes.rows.flatMap((node) => devicesOf(node).map(() => node));
  census.gpus = devices.rows.filter((row) => !isInstance(row));
  census.nodeKeys = new Keys(nodes.rows.map(nodeName));
  census.deviceKeys = new Keys(devices.rows.map((row) => devices.shown("uuid", row) || devicePlace(row)));
}

export function devicesOf(node) {
  const first = census.nodes.value("first_device", node);
  return census.devices.rows.slice(first, first + census.nodes.value("device_count", node));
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

export function nodeName(node) {
  return census.nodes.shown("name", node) || "(no name)";
}

export function modelOf(device) {
  return census.models.value(device);
}

export function devicePlace(device) {
  return `${nodeName(census.nodeOf[device])} ${census.devices.shown("pci_address", device)}`;
}

// "8 × H100 80GB HBM3"
export function describeGpus(node) {
  const parts = [...groupBy(gpusOf(node), modelOf)].map(([model, rows]) => `${rows.length} × ${model}`);
  return parts.join(", ") || (census.nodes.value("status", node) === "no_gpus" ? "no GPUs" : "no GPUs seen");
}

export function nodeLink(node) {
  return `#/node/${encodeURIComponent(census.nodeKeys.keys[node])}`;
}

export function deviceLink(device) {
  return `#/gpu/${encodeURIComponent(census.deviceKeys.keys[device])}`;
}
