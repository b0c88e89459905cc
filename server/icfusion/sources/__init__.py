"""Frames from streams, devices and files, paired by time."""
