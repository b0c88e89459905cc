"""An engine that takes no time, and the work around it as a careful user would write it."""

import cv2
import numpy as np

SIZE = (512, 384)
PEOPLE = 5
SCORES = np.full((100, 3), 0.01, np.float32)
SCORES[:PEOPLE, 0] = 0.9
BOXES = np.float32([0.1, 0.2, 0.2, 0.6]) + np.float32([[n % 5 * 0.15, 0] * 2 for n in range(100)])

cv2.setNumThreads(0)


def decoded(rgb_file, ir_file):
    """OpenCV, and the stretch that the starter needs."""
    rgb = cv2.imdecode(np.frombuffer(rgb_file, np.uint8), cv2.IMREAD_COLOR_RGB)
    ir = cv2.imdecode(np.frombuffer(ir_file, np.uint8), cv2.IMREAD_ANYDEPTH)
    low, high = np.percentile(ir[::4, ::4], [0.5, 99.5])
    ir = cv2.addWeighted(ir, 255 / (high - low), ir, 0, -255 * low / (high - low), dtype=cv2.CV_8U)
    return cv2.resize(rgb, SIZE), cv2.resize(ir, SIZE), rgb.shape[1::-1]


def answer(size):
    kept = np.flatnonzero(SCORES.max(axis=1) > 0.5)
    found = zip(SCORES[kept].max(axis=1).tolist(), (BOXES[kept] * (size * 2)).tolist(), strict=True)
    return {"detections": [{"label": "person", "score": s, "box": box} for s, box in found]}
