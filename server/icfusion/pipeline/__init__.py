"""The way from frames to their result, shared by HTTP clients and live cameras."""

from icfusion.pipeline.workers import Pipeline

__all__ = ["Pipeline"]
