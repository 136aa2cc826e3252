import { census, loadBlock, median } from "./census.js";

// A GPU's SMs. src/present/report/sm_blocks.hpp describes the bytes.

// Per matrix, the device's values by smid; -1 for none.
async function loadMatrices(name, device) {
  const [block, place] = await loadBlock(name, device);
  const bytes = new Uint8Array(await block.arrayBuffer());
  let at = 0;
  const next = () => {
    let number = 0;
    for (let factor = 1; ; factor *= 128) {
      const byte = bytes[at++];
      number += (byte & 127) * factor;
      if (!(byte & 128)) return number;
    }
  };
  const found = {};
  const rows = Math.min(census.blockRows[name], census.present.length - (device - place));
  for (const matrix of census.smMatrices[name]) {
    let values;
    for (let row = 0; row < rows; row++) {
      const step = next() - 1;
      if (step < 0) values = undefined;
      if (step > 0) {
        const least = next();
        values = Array.from({ length: next() }, next).map((code) =>
          code > 0 ? least + (code - 1) * step : -1,
        );
      }
      if (row === place) found[matrix] = values;
    }
  }
  return found;
}

// An entry for each smid, holes included; none if neither the probe nor the driver gave a layout.
export async function loadSms(device) {
  const matrices = { ...(await loadMatrices("layouts", device)), ...(await loadMatrices("figures", device)) };
  const read = (name, smid) => (matrices[name]?.[smid] >= 0 ? matrices[name][smid] : null);
  const ids = Math.max((matrices.present?.lastIndexOf(1) ?? -1) + 1, matrices.gpc?.length ?? 0);
  if (ids === 0) return [];
  const count = Math.min(4096, Math.max(ids, census.devices.value("nsmid", device) ?? 0));
  const slow = census.slowSms[device] ?? [];
  return Array.from({ length: count }, (_, smid) => ({
    smid,
    probed: Boolean(matrices.present),
    hole: matrices.present ? read("present", smid) !== 1 : read("gpc", smid) === null,
    gpc: read("gpc", smid),
    tpc: read("tpc", smid),
    group: read("cluster_group", smid),
    passed: read("passed", smid),
    slow: slow.includes(smid),
    cycles: read("cycles", smid),
    clock: read("clock", smid),
    latency: read("l2_latency", smid),
  }));
}

export function knownOf(sms, field) {
  return sms.map((sm) => sm[field]).filter((value) => value !== null);
}

export function medianOf(sms, field) {
  return median(Float64Array.from(knownOf(sms, field).filter(Boolean)).sort());
}
