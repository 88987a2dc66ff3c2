"""Halo exchanges, collectives and messages on UCX. Begin with `hem.init()`."""

from hem._errors import ArgumentError, Error
from hem._exact import Accumulator
from hem._fields import Field
from hem._grids import Grid
from hem._hem import Message
from hem._hem import version as __version__
from hem._plans import Plan, Recv, Send
from hem._requests import Request
from hem._seams import Cube, Fold, Mirror, Pole, Seam
from hem._team import Team
from hem._world import init

NO_RANK = -2  # a peer with whom every transfer does nothing

__all__ = [
    "NO_RANK",
    "Accumulator",
    "ArgumentError",
    "Cube",
    "Error",
    "Field",
    "Fold",
    "Grid",
    "Message",
    "Mirror",
    "Plan",
    "Pole",
    "Recv",
    "Request",
    "Seam",
    "Send",
    "Team",
    "__version__",
    "init",
]
