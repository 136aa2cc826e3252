"""A node to measure, and which steps of `--measure` it got through."""

from harness.census_file import Missing
from harness.fleet import Fleet

MIB, GIB = 1 << 20, 1 << 30
ERROR, SKIPPED, UNSUPPORTED = Missing("error"), Missing("skipped"), Missing("unsupported")
STEPS = {
    "bandwidth": ["read_bandwidth", "write_bandwidth", "copy_bandwidth"],
    "link": ["host_to_device_bandwidth", "device_to_host_bandwidth"],
    "tensor": ["tensor_instruction"],
    "sms": ["sms_tested", "sms_failed", "sms_slow", "sustained_sm_clock"],
    "sweep": ["memory_tested", "memory_errors", "memory_error_addresses"],
}


def node_of(folder, *gpus, **node):
    return Fleet(folder, {"gpu1": {"gpus": [{"card": "h100"} | gpu for gpu in gpus]} | node})


def gaps(device):
    """By step, the reason why all of its results are missing. A step is whole or missing."""
    found = {}
    for step, columns in STEPS.items():
        (gap,) = {device[name] if isinstance(device[name], Missing) else None for name in columns}
        if gap:
            found[step] = gap
    return found
