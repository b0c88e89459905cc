"""Live cameras: sources, pairing by time, tracks, zones and events."""

from icfusion.streams.events import CameraState, Event, Sighting
from icfusion.streams.feed import Feed
from icfusion.streams.site import Site

__all__ = ["CameraState", "Event", "Feed", "Sighting", "Site"]
