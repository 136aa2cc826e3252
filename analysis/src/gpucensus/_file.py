"""The file format: opens a file that anyone may have rewritten, and checks it before reading its data."""

import math
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from gpucensus._errors import CensusError

FORMAT_VERSION = 1
GAP_NAMES = ("present", "unsupported", "no_permission", "skipped", "error", "timeout")
REQUIRED = {"nodes": ("name", "status", "first_device", "device_count"), "devices": ("uuid", "status")}

MAX_ROWS = 1_000_000
MAX_SMIDS = 4096
MAX_COLUMNS = 4096
MAX_TEXT_BYTES = 65536
MAX_CHUNK_BYTES = 1 << 30
MAX_CENSUS_BYTES = 6 << 30
# HDF5 takes kilobytes of memory for each chunk that one call touches.
CHUNKS_PER_READ = 1024

Array = NDArray[Any]


@dataclass(frozen=True)
class ColumnInfo:
    table: str
    name: str
    units: str
    column_class: str
    description: str


@dataclass(frozen=True)
class StoredColumn:
    """`gaps` holds an index into GAP_NAMES for each row."""

    info: ColumnInfo
    values: Array
    gaps: Array


ColumnFilter = Callable[[ColumnInfo], bool]


@contextmanager
def within(place: object) -> Iterator[None]:
    """Puts `place` in front of an error. h5py maps HDF5's failures to all of these types."""
    try:
        yield
    except CensusError as error:
        raise CensusError(f"{place}: {error}") from None
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
        raise CensusError(f"{place}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if "file signature not found" in str(error):
        return "not an HDF5 file"
    if "truncated file" in str(error):
        return "the file is truncated"
    if isinstance(error, OSError) and error.filename:
        return str(error.strerror)
    return f"damaged or unreadable HDF5 ({error})"


def decode(text: bytes) -> str:
    return text.decode("utf-8", "backslashreplace")


def _attribute(owner: h5py.HLObject, name: str) -> str | int | float | None:
    value = np.asarray(owner.attrs.get(name))
    item = value.item() if value.size == 1 else None
    if isinstance(item, bytes):
        return decode(item)
    return item if isinstance(item, str | int | float) else None


def _root_attributes(file: h5py.File) -> dict[str, str | int | float]:
    attributes = {name: value for name in file.attrs if (value := _attribute(file, name)) is not None}
    if attributes.get("format") != "gpucensus":
        raise CensusError("an HDF5 file, but not a gpucensus census")
    version = attributes.get("format_version")
    if not isinstance(version, int | float) or version < 1 or version % 1 != 0:
        raise CensusError("has no valid format_version")
    if version > FORMAT_VERSION:
        raise CensusError(
            f"format version {version} is newer than version {FORMAT_VERSION}, which this package reads; "
            "upgrade it"
        )
    return attributes


def _member(group: h5py.Group, name: str, kind: type) -> h5py.HLObject:
    """None if there is none. Follows plain links only, so that a census cannot make us open another file."""
    if group is None or not group.id.links.exists(name.encode()):
        return None
    with within(f"{group.name.rstrip('/')}/{name}"):
        if group.id.links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
            raise CensusError("is a soft or external link, which a census may not have")
        member = group[name]
        if not isinstance(member, kind):
            raise CensusError(f"is not a {kind.__name__.lower()}")
        return member


def _check_storage(dataset: h5py.Dataset) -> None:
    properties = dataset.id.get_create_plist()
    if properties.get_layout() == h5py.h5d.VIRTUAL or properties.get_external_count() > 0:
        raise CensusError("keeps its data in another file, which a census may not do")
    if dataset.chunks and math.prod(dataset.chunks) * dataset.dtype.itemsize > MAX_CHUNK_BYTES:
        raise CensusError(f"has chunks past the limit of {MAX_CHUNK_BYTES} bytes")
    for index in range(properties.get_nfilters()):
        code = properties.get_filter(index)[0]
        if not h5py.h5z.filter_avail(code):
            raise CensusError(f"needs HDF5 filter {code}; point HDF5_PLUGIN_PATH at its plugin")


def _check_dataset(dataset: h5py.Dataset, rank: int, rows: int | None) -> None:
    with within(dataset.name):
        # First, since asking a virtual dataset for its shape can open its source files.
        _check_storage(dataset)
        if dataset.ndim != rank:
            raise CensusError(f"has {dataset.ndim} dimensions, not {rank}")
        if len(dataset) > MAX_ROWS:
            raise CensusError(f"has {len(dataset)} rows, past the limit of {MAX_ROWS}")
        if rank == 2 and dataset.shape[1] > MAX_SMIDS:
            raise CensusError(f"has {dataset.shape[1]} smids, past the limit of {MAX_SMIDS}")
        if rows is not None and len(dataset) != rows:
            raise CensusError(f"has {len(dataset)} rows, but the other columns have {rows}")
        if dataset.dtype.kind not in "biuf" and (rank == 2 or not h5py.check_string_dtype(dataset.dtype)):
            raise CensusError("must hold numbers" if rank == 2 else "holds neither numbers nor text")
        if dataset.dtype.itemsize > MAX_TEXT_BYTES:
            raise CensusError(f"has texts past the limit of {MAX_TEXT_BYTES} bytes")


def _read(dataset: h5py.Dataset) -> Array:
    with within(dataset.name):
        values: Array = np.empty(dataset.shape, dataset.dtype.newbyteorder("="))
        if values.size > 0:
            chunk = dataset.chunks or dataset.shape
            across = math.ceil(dataset.shape[1] / chunk[1]) if dataset.ndim == 2 else 1
            step = chunk[0] * max(CHUNKS_PER_READ // across, 1)
            for first in range(0, len(values), step):
                values[first : first + step] = dataset[first : first + step]
        if values.dtype.kind == "O" and max(map(len, values), default=0) > MAX_TEXT_BYTES:
            raise CensusError(f"has texts past the limit of {MAX_TEXT_BYTES} bytes")
        return values


class _Table:
    """Making one checks every shape and size, and reads no data."""

    def __init__(self, file: h5py.File, name: str, wanted: ColumnFilter, rows: int | None = None) -> None:
        group = _member(file, name, h5py.Group)
        self._gaps = _member(_member(file, "missing", h5py.Group), name, h5py.Group)
        if group is not None and len(group) > MAX_COLUMNS:
            raise CensusError(f"/{name}: has more than the limit of {MAX_COLUMNS} columns")
        required = REQUIRED.get(name, ())
        self.rows = rows
        self.chosen: dict[ColumnInfo, h5py.Dataset] = {}
        # A required column sets the length, so that an error names the column that differs.
        for column in dict.fromkeys([*required, *(group or ())]):
            dataset = _member(group, column, h5py.Dataset)
            if dataset is None:
                raise CensusError(f"/{name}/{column} is missing")
            _check_dataset(dataset, 2 if name == "sms" else 1, self.rows)
            self.rows = len(dataset)
            if (gaps := _member(self._gaps, column, h5py.Dataset)) is not None:
                _check_dataset(gaps, 1, self.rows)
            wording = (str(_attribute(dataset, key) or "") for key in ("units", "class", "description"))
            info = ColumnInfo(name, column, *wording)
            if column in required or wanted(info):
                self.chosen[info] = dataset

    def decoded_bytes(self) -> int:
        return sum(
            math.prod(dataset.shape) * max(dataset.dtype.itemsize, 8 if dataset.ndim == 1 else 4)
            for dataset in self.chosen.values()
        )

    def _read_gaps(self, column: str) -> Array:
        dataset = _member(self._gaps, column, h5py.Dataset)
        if dataset is None:
            return np.zeros(self.rows or 0, np.int8)
        gaps = _read(dataset)
        if gaps.dtype.kind in "SO" or not np.isin(gaps, range(len(GAP_NAMES))).all():
            raise CensusError(f"{dataset.name}: holds a value that is no reason for a gap")
        return gaps.astype(np.int8)

    def read(self) -> list[StoredColumn]:
        return [
            StoredColumn(info, _read(dataset), self._read_gaps(info.name))
            for info, dataset in self.chosen.items()
        ]


def read_file(path: Path, wanted: ColumnFilter) -> tuple[dict[str, str | int | float], list[StoredColumn]]:
    """The root attributes and the wanted columns of all three tables."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise CensusError("is a folder, not a census file")
    if not stat.S_ISREG(status.st_mode):
        raise CensusError("is not a regular file")
    if status.st_size == 0:
        raise CensusError("the file is empty")
    # Given an open file, HDF5 takes no lock, which would fail or hang on Lustre and NFS.
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        attributes = _root_attributes(file)
        nodes, devices = _Table(file, "nodes", wanted), _Table(file, "devices", wanted)
        tables = nodes, devices, _Table(file, "sms", wanted, devices.rows)
        size = sum(table.decoded_bytes() for table in tables)
        if size > MAX_CENSUS_BYTES:
            raise CensusError(
                f"would take {size >> 30} GiB of memory, past the limit of {MAX_CENSUS_BYTES >> 30} GiB"
            )
        return attributes, [column for table in tables for column in table.read()]
