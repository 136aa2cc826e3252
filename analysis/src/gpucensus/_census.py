"""One census as DataFrames and arrays."""

import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpucensus._errors import CensusError
from gpucensus._file import GAP_NAMES, Array, ColumnFilter, StoredColumn, decode, read_file, within

PathLike = str | os.PathLike[str]

# Loaded whatever columns are asked for, since they say which device a row is.
IDENTITY = ("node", "uuid", "parent_uuid", "name", "pci_address", "status")


@dataclass(frozen=True, eq=False, repr=False)
class Census:
    """A census file. Row i of `devices` is row i of every matrix in `sms`."""

    path: Path
    #: The root attributes: format_version, tool_version, created, command_line, launcher, slurm_job.
    attributes: dict[str, str | int | float]
    #: A row per node. Gaps are NA.
    nodes: pd.DataFrame
    #: A row per GPU and per MIG instance. Gaps are NA.
    devices: pd.DataFrame
    #: Masked arrays [device row, smid], by name.
    sms: dict[str, Array]
    #: `units`, `class` and `description`, indexed by table and column.
    columns: pd.DataFrame
    _gaps: dict[str, dict[str, Array]]

    @property
    def gpus(self) -> pd.DataFrame:
        """The rows of `devices` that are no MIG instances, with their row numbers as the index."""
        return self.devices[self.devices["parent_uuid"].fillna("") == ""]

    @property
    def units(self) -> dict[str, str]:
        """The units of every column, by name; empty text where there are none."""
        return {name: units for (_, name), units in self.columns["units"].items()}

    def missing(self, table: str = "devices") -> pd.DataFrame:
        """Per cell of "nodes" or "devices", or per row of each matrix of "sms": "present", or why not."""
        if table not in self._gaps:
            raise CensusError(f"there is no table {table}; choose from {', '.join(self._gaps)}")
        gaps = self._gaps[table]
        return pd.DataFrame({name: pd.Categorical.from_codes(gaps[name], GAP_NAMES) for name in gaps})

    def __repr__(self) -> str:
        return f"<Census {str(self.path)!r}: {len(self.nodes)} nodes, {len(self.gpus)} GPUs>"


def find_uuid(uuids: pd.Series, start: str) -> str:
    """The one UUID that begins with `start`, in any case, with or without its "GPU-"."""
    starts = start.strip().lower(), f"gpu-{start.strip().lower()}"
    known: list[str] = list(uuids.dropna().unique())
    found = [uuid for uuid in known if uuid.lower() in starts]
    found = found or [uuid for uuid in known if uuid.lower().startswith(starts)]
    if len(found) != 1:
        raise CensusError(f"{len(found) or 'no'} GPUs have a UUID that starts with '{start}'")
    return found[0]


def _series(column: StoredColumn) -> pd.api.extensions.ExtensionArray:
    values = column.values
    if values.dtype.kind == "f":
        column.gaps[(column.gaps == 0) & ~np.isfinite(values)] = GAP_NAMES.index("error")
        return pd.arrays.FloatingArray(values.astype(np.float64), column.gaps != 0)
    if values.dtype.kind in "biu":
        wide = values if values.dtype == np.uint64 else values.astype(np.int64)
        return pd.arrays.IntegerArray(wide, column.gaps != 0)
    # Most texts repeat down a column: decode and keep each once.
    codes, distinct = pd.factorize(values.astype(object))
    texts = pd.array([decode(text) for text in distinct], dtype="string")
    return texts.take(np.where(column.gaps == 0, codes, -1), allow_fill=True)


def _matrix(column: StoredColumn) -> Array:
    values = column.values
    # Files hold flags as int8, which would overflow in a user's arithmetic.
    values = values.astype(np.promote_types(values.dtype, np.int32), copy=False)
    mask = (values == -1) | ~np.isfinite(values) | (column.gaps != 0)[:, np.newaxis]
    masked: Array = np.ma.MaskedArray(values, mask, fill_value=-1)  # type: ignore[no-untyped-call]
    return masked


def _check_types(table: str, frame: pd.DataFrame, texts: Iterable[str], numbers: Iterable[str]) -> None:
    for names, is_text, kind in (texts, True, "text"), (numbers, False, "numbers"):
        for name in names:
            if name in frame and isinstance(frame[name].dtype, pd.StringDtype) != is_text:
                raise CensusError(f"/{table}/{name}: must hold {kind}")


def _check_structure(nodes: pd.DataFrame, rows: int) -> None:
    first, count = (nodes[name].to_numpy(float, na_value=-1) for name in ("first_device", "device_count"))
    ends = np.cumsum(count)
    misplaced = np.where(count > 0, first != ends - count, (first < 0) | (first > rows))
    for node in np.flatnonzero((count < 0) | (count % 1 != 0) | (ends > rows) | misplaced)[:1]:
        raise CensusError(
            f"first_device {first[node]:.0f} or device_count {count[node]:.0f} "
            f"of node {nodes['name'][node]} is out of range"
        )
    if count.sum() != rows:
        raise CensusError(
            f"the nodes' device_count adds up to {count.sum():.0f}, but /devices has {rows} rows"
        )


def node_rows(nodes: pd.DataFrame) -> Array:
    """The node row of each device row. Names will not do: two machines can share one."""
    return np.repeat(np.arange(len(nodes)), nodes["device_count"].to_numpy(np.int64))


def _frame(columns: list[StoredColumn]) -> pd.DataFrame:
    return pd.DataFrame({column.info.name: _series(column) for column in columns})


def load_where(path: PathLike, wanted: ColumnFilter) -> Census:
    path = Path(path).expanduser()
    with within(path):
        attributes, columns = read_file(
            path, lambda info: info.table == "nodes" or info.name in IDENTITY or wanted(info)
        )
        tables = {
            table: [column for column in columns if column.info.table == table]
            for table in ("nodes", "devices", "sms")
        }
        nodes, devices = _frame(tables["nodes"]), _frame(tables["devices"])
        _check_types(
            "nodes", nodes, ("name", "hostname", "status", "scan_time"), ("first_device", "device_count")
        )
        figures = [name for name in devices if name.endswith("_bandwidth")]
        _check_types("devices", devices, IDENTITY, ["nsmid", *figures])
        _check_structure(nodes, len(devices))
    gaps = {table: {column.info.name: column.gaps for column in tables[table]} for table in tables}

    # The format lets a rewritten file drop these.
    if "node" not in devices:
        devices = devices.assign(node=nodes["name"].array.take(node_rows(nodes)))
    identity = devices.reindex(columns=IDENTITY).astype("string")
    devices = pd.concat([identity, devices.drop(columns=list(IDENTITY), errors="ignore")], axis=1)

    described = pd.DataFrame(
        [astuple(column.info) for column in columns],
        columns=["table", "column", "units", "class", "description"],
    )
    sms = {column.info.name: _matrix(column) for column in tables["sms"]}
    return Census(
        path, attributes, nodes, devices, sms, described.set_index(["table", "column"]).sort_index(), gaps
    )


def load(path: PathLike, columns: Iterable[str] | None = None) -> Census:
    """Reads a census, or raises CensusError with the file and the cause.

    `columns` names the device columns and SM matrices to read, which saves time on a large fleet. Names that
    the file lacks are left out. All node columns, and the columns that identify a device, are always read.
    """
    if columns is None:
        return load_where(path, lambda _: True)
    names = {columns} if isinstance(columns, str) else set(columns)
    return load_where(path, lambda info: info.name in names)
