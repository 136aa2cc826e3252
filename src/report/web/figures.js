import { census, groupBy, median, modelOf } from "./census.js";

// The measured figures, each judged among the GPUs of one model.

const figureTitles = new Map([
  ["read_bandwidth", "Read bandwidth"],
  ["write_bandwidth", "Write bandwidth"],
  ["copy_bandwidth", "Copy bandwidth"],
  ["host_to_device_bandwidth", "Host to device bandwidth"],
  ["device_to_host_bandwidth", "Device to host bandwidth"],
  ["sustained_sm_clock", "Sustained SM clock"],
]);

// [column, title] of the figures that this census holds.
export function measuredFigures() {
  return [...figureTitles].filter(([name]) =>
    census.devices.column(name).values.some((value) => value !== null),
  );
}

const spreads = new Map();

// Per model, the most common first: its measured GPUs from slowest to fastest, their median and outliers.
export function spreadsOf(name) {
  if (spreads.has(name)) return spreads.get(name);
  const column = census.devices.column(name);
  const measured = census.gpus.filter((gpu) => column.value(gpu) !== null);
  const models = [...groupBy(measured, modelOf)].map(([model, gpus]) => {
    gpus.sort((left, right) => column.value(left) - column.value(right));
    const values = gpus.map((gpu) => column.value(gpu));
    const middle = median(values);
    const deviation = median(Float64Array.from(values, (value) => Math.abs(value - middle)).sort());
    const limit = Math.max(0.05 * middle, 5 * deviation);
    const outliers = gpus.filter((gpu) => Math.abs(column.value(gpu) - middle) > limit);
    return { model, gpus, values, middle, outliers };
  });
  spreads.set(
    name,
    models.sort((left, right) => right.gpus.length - left.gpus.length),
  );
  return models;
}
