"""Object detection for RGB + thermal cameras."""

import os
from typing import TYPE_CHECKING

# These report to their makers by default, and read the switch once, when they are imported.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from icfusion.errors import IcfusionError, InputError
from icfusion.results import Detection, Result

__version__ = "0.1.0"
__all__ = ["Detection", "Detector", "IcfusionError", "InputError", "Result"]

if TYPE_CHECKING:
    from icfusion.detector import Detector
else:

    def __getattr__(name):
        """Worker processes load no model, and so are spared the libraries that do."""
        if name != "Detector":
            raise AttributeError(f"module 'icfusion' has no attribute {name!r}")
        from icfusion.detector import Detector

        return Detector
