import { census, groupBy, inflate, median } from "./census.js";
import { card, counted, h, picker, signedPercent } from "./dom.js";

// The picture of a GPU's SMs. src/report/sm_blocks.hpp describes the bytes.

// Per matrix, the device's values by smid; -1 for none.
async function loadSms(device) {
  const { matrices, blockRows } = census.sms;
  const block = Math.floor(device / blockRows);
  const bytes = new Uint8Array(await (await inflate(`sms-${block}`)).arrayBuffer());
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
  const rows = census.devices.rows.slice(block * blockRows, (block + 1) * blockRows);
  for (const matrix of matrices) {
    for (const row of rows) {
      const step = next();
      if (step === 0) continue;
      const least = next();
      const codes = Array.from({ length: next() }, next);
      if (row !== device) continue;
      found[matrix] = codes.map((code) => (code > 0 ? least + (code - 1) * step : -1));
    }
  }
  return found;
}

function listSms(matrices, device) {
  const read = (name, smid) => (matrices[name]?.[smid] >= 0 ? matrices[name][smid] : null);
  const count = Math.max(matrices.present.lastIndexOf(1) + 1, census.devices.value("nsmid", device) ?? 0);
  return Array.from({ length: Math.min(count, 4096) }, (_, smid) => ({
    smid,
    hole: read("present", smid) !== 1,
    group: read("cluster_group", smid),
    passed: read("passed", smid),
    cycles: read("cycles", smid),
    clock: read("clock", smid),
    latency: read("l2_latency", smid),
  }));
}

// Each way to colour the SMs: {key, title, legend: [[style, label]], styleOf(sm)}.
function smColourings(sms, usual) {
  const known = (field) => sms.map((sm) => sm[field]).filter((value) => value !== null);
  const ramp = (key, title, limits, labels, figureOf) => ({
    key,
    title,
    legend: labels.map((label, step) => [`ramp-${step}`, label]),
    styleOf: (sm) =>
      sm[key] === null ? "none" : `ramp-${limits.filter((limit) => figureOf(sm) > limit).length}`,
  });
  const colourings = [];
  if (known("passed").length > 0) {
    const styleOf = (sm) => (sm.passed === null ? "none" : "health-ok");
    colourings.push({ key: "passed", title: "Test result", legend: [["health-ok", "Passed"]], styleOf });
  }
  const speeds = [
    ["cycles", "Test time", (sm) => sm.cycles / usual.cycles - 1],
    ["clock", "Clock", (sm) => 1 - sm.clock / usual.clock],
  ];
  for (const [key, title, slowness] of speeds.filter(([field]) => known(field).length > 0)) {
    const labels = ["Within 1% of the median", "1 to 3% slower", "3 to 5%", "5 to 10%", "Over 10%"];
    const colouring = ramp(key, title, [0.01, 0.03, 0.05, 0.1], labels, slowness);
    // The first is the default, and a slow SM should show at once. A failed one shows in all.
    if (sms.some((sm) => sm[key] !== null && slowness(sm) > 0.05)) colourings.unshift(colouring);
    else colourings.push(colouring);
  }
  if (known("latency").length > 0) {
    const least = Math.min(...known("latency"));
    const step = Math.max(1, Math.ceil((Math.max(...known("latency")) - least + 1) / 5));
    const starts = [0, 1, 2, 3, 4].map((index) => least + index * step);
    const labels = starts.map((start) => `${start} to ${start + step - 1} cycles`);
    const limits = starts.slice(1).map((start) => start - 1);
    colourings.push(ramp("latency", "L2 latency", limits, labels, (sm) => sm.latency));
  }
  const styleOf = (sm) => (sm.group === null ? "health-ok" : `category-${sm.group % 6}`);
  const title = known("group").length > 0 ? "Cluster group" : "Presence";
  return [...colourings, { key: "group", title, legend: [], styleOf }];
}

function describeSm(sm, usual) {
  if (sm.hole) return `smid ${sm.smid}: a hole, no SM has this id`;
  const parts = [
    sm.group !== null && `cluster group ${sm.group}`,
    sm.passed !== null && (sm.passed ? "passed" : "FAILED"),
    sm.cycles !== null && `test time ${signedPercent(sm.cycles / usual.cycles - 1)} from the median`,
    sm.clock !== null && `clock ${sm.clock} MHz`,
    sm.latency !== null && `L2 latency ${sm.latency} cycles`,
  ];
  return `smid ${sm.smid}: ${parts.filter(Boolean).join(", ") || "present"}`;
}

export async function smLayoutCard(device, state) {
  const matrices = await loadSms(device);
  if (!matrices.present) {
    const reason = census.devices.column("sms_seen").label(device);
    return card("SM layout", null, h("p.empty", `The probe did not run on this device: ${reason}.`));
  }
  const sms = listSms(matrices, device);
  const real = sms.filter((sm) => !sm.hole);
  const failed = real.filter((sm) => sm.passed === 0);
  const middleOf = (field) => median(Float64Array.from(real.map((sm) => sm[field]).filter(Boolean)).sort());
  const usual = { cycles: middleOf("cycles"), clock: middleOf("clock") };
  const groups = groupBy(
    real.filter((sm) => sm.group !== null),
    (sm) => sm.group,
  );
  const colourings = smColourings(real, usual);
  const summary = [
    counted(real.length, "SM"),
    counted(sms.length - real.length, "hole"),
    groups.size > 0 && counted(groups.size, "cluster group"),
    failed.length > 0 && `failed: smid ${failed.map((sm) => sm.smid).join(", ")}`,
    failed.length > 0 && census.devices.shown("failed_sm_tests", device),
  ];
  const picture = h("div");
  const readout = h("p.readout", "Point at an SM for its results.");

  function draw(key) {
    const { legend, styleOf } = colourings.find((colouring) => colouring.key === key);
    const cell = (sm) => {
      const style = sm.hole ? "hole" : sm.passed === 0 ? "health-fail" : styleOf(sm);
      return h(
        "span",
        { class: `sm ${style}`, title: describeSm(sm, usual) },
        sm.passed === 0 ? "×" : sm.smid,
      );
    };
    const entries = [...legend];
    if (failed.length > 0) entries.push(["health-fail", "Failed", "×"]);
    if (real.length < sms.length) entries.push(["hole", "Hole"]);
    const groupRows = [...groups].map(([group, members]) => [
      h("span.band-name", String(group)),
      h("div.cells", members.map(cell)),
    ]);
    picture.replaceChildren(
      h(
        "ul.legend",
        entries.map(([style, label, mark]) => h("li", h("span", { class: `cell ${style}` }, mark), label)),
      ),
      h(
        "div.sm-views",
        { mouseover: ({ target }) => target.title && readout.replaceChildren(target.title) },
        h("div", h("h3", "By SM id"), h("div.cells.by-id", sms.map(cell))),
        groups.size > 0 && h("div", h("h3", "By cluster group"), h("div.map.by-group", groupRows)),
      ),
    );
  }

  const choices = colourings.map(({ key, title }) => [key, title]);
  const chosen = state.choice("sms", choices);
  draw(chosen);
  return card(
    "SM layout",
    picker("Colour by", "sms", choices, chosen, (key) => draw(state.set("sms", key))),
    h("p.sm-summary", summary.filter(Boolean).join(" · ")),
    picture,
    readout,
  );
}
