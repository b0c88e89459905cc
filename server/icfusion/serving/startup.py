"""What every serving process does first: the main one, a worker, and a Ray replica."""

import cv2

from icfusion.serving.logs import start_log
from icfusion.serving.settings import Settings


def start_process(settings: Settings) -> None:
    start_log(settings.log_format, settings.log_level)
    cv2.setNumThreads(0)  # frames are handled side by side, so a pool inside each only contends
