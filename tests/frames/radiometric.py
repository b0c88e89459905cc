"""Radiometric files as FLIR's and DJI's cameras write them, made from any counts."""

import struct

import numpy as np

from tests.support import encoded

R1, R2, B, F, OFFSET = 17_000.0, 0.04, 1430.0, 1.0, -300


def counts_of(celsius):
    return np.round(R1 / (R2 * (np.exp(B / (celsius + 273.15)) - F)) - OFFSET).astype(np.uint16)


def with_segments(jpeg, marker, contents):
    segments = (struct.pack(">BBH", 0xFF, marker, len(each) + 2) + each for each in contents)
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def _pieces(data, size=65_000):
    return [data[start : start + size] for start in range(0, len(data), size)]


def dji_file(jpeg, counts):
    return with_segments(jpeg, 0xE3, _pieces(counts.astype("<u2").tobytes()))


def flir_records(counts, file_order=">", order="<", storage="plain"):
    """Of a black body at no distance, so that nothing but the Planck curve applies."""
    image = {
        "plain": lambda: counts.astype(f"{order}u2").tobytes(),
        "png": lambda: encoded(counts),
        "swapped png": lambda: encoded(counts.byteswap()),
    }[storage]()
    header = struct.pack(f"{order}3H26x", 2, *counts.shape[::-1])
    info = bytearray(header.ljust(0x310, b"\0"))
    struct.pack_into(f"{order}8f", info, 0x20, 1, 0, 293, 293, 293, 1, 0, 0.5)
    struct.pack_into(f"{order}3f", info, 0x58, R1, B, F)
    struct.pack_into(f"{order}if", info, 0x308, OFFSET, R2)
    head = b"FFF\0" + struct.pack(f"{file_order}16x3I32x", 100, 64, 2)
    head += struct.pack(f"{file_order}H10x2I12x", 0x20, 128, len(info))
    head += struct.pack(f"{file_order}H10x2I12x", 0x01, 128 + len(info), len(header + image))
    return head + info + header + image


def flir_file(jpeg, records):
    pieces = _pieces(records)
    heads = (b"FLIR\0" + bytes([1, number, len(pieces) - 1]) for number in range(len(pieces)))
    return with_segments(jpeg, 0xE1, map(bytes.__add__, heads, pieces, strict=True))
