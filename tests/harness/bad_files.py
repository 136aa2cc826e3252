"""Ways to spoil a census, each with the cause that every reader must name."""

import os
import shutil

import h5py
import numpy as np

BAD_FILES = {}


def spoils(cause):
    """Registers `function(good, bad)`, which makes the file `bad`."""

    def register(function):
        BAD_FILES[function.__name__] = (function, cause)
        return function

    return register


def edits(cause):
    """Registers `function(file)`, which edits a copy of the good census."""

    def register(function):
        def spoil(good, bad):
            with h5py.File(shutil.copy(good, bad), "r+") as file:
                function(file)

        BAD_FILES[function.__name__] = (spoil, cause)
        return function

    return register


def replace(file, name, data=None, **options):
    file.pop(name, None)
    return file.create_dataset(name, data=data, **options)


def _beside(file):
    """A sound file for a link to point at, so that following the link would succeed."""
    other = f"{file.filename}.other"
    with h5py.File(other, "w") as target:
        file.copy("devices", target)
    return other


def _claim_rows(file, rows):
    """Makes the devices and SMs that long, with nothing stored."""
    for name in "devices", "sms", "missing":
        del file[name]
    for name in "uuid", "status":
        file.create_dataset(f"devices/{name}", (rows,), "S40", chunks=True)


@spoils("No such file or directory")
def missing(good, bad):
    pass


@spoils("No such file or directory")
def dangling_link(good, bad):
    bad.symlink_to("nowhere.h5")


@spoils("the file is empty")
def empty(good, bad):
    bad.touch()


@spoils("is not a regular file")
def pipe(good, bad):
    os.mkfifo(bad)


@spoils("the file is truncated")
def truncated(good, bad):
    bad.write_bytes(good.read_bytes()[: good.stat().st_size // 2])


@spoils("the file is truncated")
def end_lost(good, bad):
    bad.write_bytes(good.read_bytes()[:-8192])


@spoils("the file is truncated")
def header_only(good, bad):
    bad.write_bytes(good.read_bytes()[:100])


@spoils("not an HDF5 file")
def text(good, bad):
    bad.write_text("node,uuid\ngpu001,GPU-1\n")


@spoils("not a gpucensus census")
def another_programs_hdf5(good, bad):
    with h5py.File(bad, "w") as file:
        file["temperature"] = np.zeros((4, 4))


@spoils("damaged or unreadable HDF5")
def flipped_bit(good, bad):
    with h5py.File(good, "r") as file:
        uuids = file["devices/uuid"][:].tobytes()
    image = bytearray(good.read_bytes())
    image[image.index(uuids) + 7] ^= 1
    bad.write_bytes(image)


@edits("format version 2 is newer than version 1")
def newer_format(file):
    file.attrs["format_version"] = 2
    del file["devices"]


@edits("has no valid format_version")
def version_as_text(file):
    file.attrs["format_version"] = "one"


@edits("/devices/uuid is missing")
def no_devices(file):
    del file["devices"]


@edits("/nodes/first_device is missing")
def no_index(file):
    del file["nodes/first_device"]


@edits("devices: is not a group")
def table_as_dataset(file):
    replace(file, "devices", [1, 2])


@edits("/devices/extra: is not a dataset")
def group_in_a_table(file):
    file["devices/extra"] = file["devices"]


@edits("/devices/clock_rate: has 3 rows, but the other columns have 8")
def short_column(file):
    replace(file, "devices/clock_rate", [1, 2, 3])


@edits("/missing/devices/clock_rate: has 3 rows, but the other columns have 8")
def short_gaps(file):
    replace(file, "missing/devices/clock_rate", np.zeros(3, np.uint8))


@edits("/sms/present: has 9 rows, but the other columns have 8")
def long_matrix(file):
    replace(file, "sms/present", np.ones((9, 12), np.int8))


@edits("/devices/clock_rate: has 3 dimensions, not 1")
def cube(file):
    replace(file, "devices/clock_rate", np.zeros((8, 2, 2)))


@edits("/devices/clock_rate: has 0 dimensions, not 1")
def scalar(file):
    replace(file, "devices/clock_rate", 5)


@edits("/devices/uuid: must hold text")
def numbers_for_text(file):
    replace(file, "devices/uuid", np.arange(8))


@edits("/nodes/device_count: must hold numbers")
def text_for_numbers(file):
    replace(file, "nodes/device_count", ["4", "4"])


@edits("/sms/mine: must hold numbers")
def text_matrix(file):
    file["sms/mine"] = np.full((8, 12), b"x")


@edits("/devices/pairs: holds neither numbers nor text")
def compound(file):
    file["devices/pairs"] = np.zeros(8, [("a", "i4"), ("b", "f4")])


@edits("no reason for a gap")
def unknown_gap(file):
    replace(file, "missing/devices/status", np.full(8, 9, np.uint8))


@edits("no reason for a gap")
def negative_gap(file):
    replace(file, "missing/devices/status", np.full(8, -256))


@edits("first_device 7 or device_count 4 of node gpu002 is out of range")
def index_past_the_end(file):
    replace(file, "nodes/first_device", [0, 7])


@edits("first_device -4 or device_count 4 of node gpu001 is out of range")
def negative_index(file):
    replace(file, "nodes/first_device", [-4, 4])


@edits("of node gpu002 is out of range")
def count_that_overflows(file):
    replace(file, "nodes/device_count", [4, 2**63 - 1])


@edits(r"of node \x1b[2J\nx is out of range")
def escape_sequence_in_the_cause(file):
    replace(file, "nodes/name", ["gpu001", "\x1b[2J\nx"])
    replace(file, "nodes/first_device", [0, 0])


@edits("device_count adds up to 7, but /devices has 8 rows")
def device_of_no_node(file):
    replace(file, "nodes/device_count", [4, 3])


@edits("has 1000001 rows, past the limit of 1000000")
def too_many_gpus(file):
    _claim_rows(file, 1_000_001)


@edits("rows, past the limit of 1000000")
def absurdly_many_gpus(file):
    _claim_rows(file, 2**50)


@edits("has 5000 smids, past the limit of 4096")
def too_many_smids(file):
    replace(file, "sms/present", shape=(8, 5000), dtype="i1")


@edits("GiB of memory, past the limit of 6 GiB")
def too_much_in_all(file):
    _claim_rows(file, 1_000_000)
    replace(file, "devices/uuid", shape=(1_000_000,), dtype="S60000", chunks=True)


@edits("has more than the limit of 4096 columns")
def too_many_columns(file):
    for index in range(4100):
        file[f"devices/copy{index}"] = file["devices/nsmid"]


@edits("has texts past the limit of 65536 bytes")
def wide_text(file):
    replace(file, "devices/uuid", shape=(8,), dtype="S100000")


@edits("has texts past the limit of 65536 bytes")
def long_variable_text(file):
    replace(file, "devices/uuid", ["x" * 100_000] * 8)


@edits("has chunks past the limit")
def huge_chunk(file):
    replace(file, "devices/nsmid", shape=(8,), dtype="i8", maxshape=(None,), chunks=(2**28,))


@edits("needs HDF5 filter 399")
def unknown_filter(file):
    replace(file, "devices/nsmid", shape=(8,), dtype="i8", compression=399, allow_unknown_filter=True)


@edits("/devices/uuid: damaged or unreadable HDF5")
def damaged_lzf(file):
    dataset = replace(file, "devices/uuid", shape=(8,), dtype="S40", compression="lzf")
    dataset.id.write_direct_chunk((0,), b"\xff\xff\xff\xff")


@edits("/devices/uuid: is a soft or external link")
def external_column(file):
    other = _beside(file)
    del file["devices/uuid"]
    file["devices/uuid"] = h5py.ExternalLink(other, "devices/uuid")


@edits("devices: is a soft or external link")
def external_table(file):
    other = _beside(file)
    del file["devices"]
    file["devices"] = h5py.ExternalLink(other, "devices")


@edits("/missing/devices/status: is a soft or external link")
def external_gaps_behind_a_soft_link(file):
    file["elsewhere"] = h5py.ExternalLink(_beside(file), "devices")
    file["missing/devices/status"] = h5py.SoftLink("/elsewhere/minor_number")


@edits("/devices/uuid: keeps its data in another file")
def external_storage(file):
    replace(file, "devices/uuid", shape=(8,), dtype="S4", external=[(_beside(file), 0, 32)])


@edits("/devices/nsmid: keeps its data in another file")
def virtual_dataset(file):
    layout = h5py.VirtualLayout((8,), "i8")
    layout[:] = h5py.VirtualSource(_beside(file), "devices/nsmid", (8,))
    del file["devices/nsmid"]
    file.create_virtual_dataset("devices/nsmid", layout)
