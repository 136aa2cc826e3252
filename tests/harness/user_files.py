"""Writes censuses as users do, with h5py and h5repack. Each rewrite must read as the original does."""

import h5py
import numpy as np

from harness.program import gpucensus, run


def sample_census(path, nodes=2):
    """Has the program write a census of `nodes` nodes of four GPUs, with gaps, holes and non-ASCII text."""
    rows = np.arange(nodes * 4)
    names = [f"gpu{node + 1:03}" for node in range(nodes)]
    present = np.ones((len(rows), 12), np.int8)
    present[1, 4:6] = 0
    columns = {
        "nodes/name": names,
        "nodes/hostname": names,
        "nodes/status": ["ok"] * nodes,
        "nodes/scan_time": ["2026-03-01T08:00:00.000000Z"] * nodes,
        "nodes/first_device": rows[::4],
        "nodes/device_count": [4] * nodes,
        "nodes/gpu_count": [4] * nodes,
        "devices/node": [names[row // 4] for row in rows],
        "devices/uuid": [f"GPU-{row:08x}-5a5a-4bbb-8ccc-0123456789ab" for row in rows],
        "devices/name": ["NVIDIA H100 80GB HBM3"] * len(rows),
        "devices/pci_address": [f"0000:{0x18 + row % 4:02x}:00.0" for row in rows],
        "devices/status": ["ok"] * len(rows),
        "devices/notes": ["über 80 °C"] + [""] * (len(rows) - 1),
        "devices/minor_number": rows % 4,
        "devices/total_memory": rows + (80 << 30),
        "devices/theoretical_bandwidth": np.full(len(rows), 3352.32),
        "devices/nsmid": [12] * len(rows),
        "devices/pcie_replays": np.where(rows == 2, -1, rows),
        "missing/devices/pcie_replays": np.where(rows == 2, 2, 0),
        "sms/present": present,
        "sms/cluster_group": np.where(present, np.arange(12) // 6, -1),
    }
    draft = path.with_suffix(".draft")
    with h5py.File(draft, "w") as file:
        file.attrs.update(format="gpucensus", format_version=1)
        for name, values in columns.items():
            file[name] = values
    gpucensus("merge", draft, "-o", path)
    draft.unlink()
    return path


def copy_with(change):
    """A rewrite in which `change(values)` gives the arguments of each dataset's create_dataset."""

    def rewrite(source, target):
        with h5py.File(source, "r") as old, h5py.File(target, "w") as new:

            def copy(name, item):
                if isinstance(item, h5py.Group):
                    new.require_group(name)
                else:
                    copy_attributes(item, new.create_dataset(name, **{"data": item[:], **change(item[:])}))

            copy_attributes(old, new)
            old.visititems(copy)

    return rewrite


def copy_attributes(old, new):
    new.attrs.update({k: v.decode() if isinstance(v, bytes) else v for k, v in old.attrs.items()})


def _texts(convert):
    return copy_with(lambda values: {"data": convert(values)} if values.dtype.kind == "S" else {})


def _numbers(kinds, convert):
    return copy_with(lambda values: {"data": convert(values)} if values.dtype.kind in kinds else {})


def _repack(*options):
    return lambda source, target: run(["h5repack", *options, source, target])


def _ascii(values):
    return np.array(values.tolist(), f"S{values.itemsize + 3}")


def _variable(values):
    return np.array([text.decode() for text in values], h5py.string_dtype())


def _user_block(source, target):
    with h5py.File(source, "r") as old, h5py.File(target, "w", userblock_size=512, track_order=True) as new:
        copy_attributes(old, new)
        for name in old:
            old.copy(name, new)


REWRITES = {
    "contiguous": copy_with(lambda values: {}),
    "a chunk per row": copy_with(lambda values: {"chunks": (1, 5)[: values.ndim]}),
    "resizable": copy_with(lambda values: {"maxshape": (None,) * values.ndim, "chunks": (50,) * values.ndim}),
    "gzip": copy_with(lambda values: {"compression": "gzip", "shuffle": True, "fletcher32": True}),
    "lzf": copy_with(lambda values: {"compression": "lzf"}),
    "lzf, shuffled": copy_with(lambda values: {"compression": "lzf", "shuffle": True, "fletcher32": True}),
    "ASCII strings": _texts(_ascii),
    "variable-length strings": _texts(_variable),
    "variable-length strings, lzf": copy_with(
        lambda values: {"data": _variable(values), "compression": "lzf"} if values.dtype.kind == "S" else {}
    ),
    "big-endian": _numbers("if", lambda values: values.astype(values.dtype.newbyteorder(">"))),
    "all integers as int64": _numbers("iu", lambda values: np.array(values.tolist(), np.int64)),
    "user block": _user_block,
    "h5repack": _repack(),
    "h5repack gzip": _repack("-m", "1", "-f", "SHUF", "-f", "GZIP=9"),
    "h5repack contiguous": _repack("-m", "1", "-f", "NONE", "-l", "CONTI"),
    "h5repack latest": _repack("--latest"),
}
