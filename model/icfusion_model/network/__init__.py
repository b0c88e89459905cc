"""The IC-Fusion network (Hwang et al., arXiv 2505.15137)."""

from icfusion_model.network.config import PRESETS, NetworkConfig
from icfusion_model.network.icfusion import ICFusion

__all__ = ["PRESETS", "ICFusion", "NetworkConfig"]
