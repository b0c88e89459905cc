"""From a checkpoint to the one model file that the server runs."""

from icfusion_export.int8 import Int8
from icfusion_export.pipeline import export

__all__ = ["Int8", "export"]
