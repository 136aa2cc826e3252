"""Pictures of a census. Each returns a matplotlib Figure and needs no display: call its `savefig`."""

from gpucensus.plots._bandwidth import bandwidth
from gpucensus.plots._history import history
from gpucensus.plots._sm_layout import sm_layout

__all__ = ["bandwidth", "history", "sm_layout"]
