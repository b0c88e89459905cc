"""The model file: one ONNX graph, with everything else in its metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from pydantic import Field, ValidationError

from icfusion._values import Value, explain
from icfusion.errors import ModelError
from icfusion.runtime.description import Description
from icfusion.runtime.graphs import widen_weights
from icfusion.runtime.probe import Probe
from icfusion.runtime.qdq import Calibration, insert_qdq

FORMAT_VERSION = 1
METADATA_KEY = "icfusion"
_ZIP_MAGIC = b"PK\x03\x04"  # PyTorch saves zip files
STARTER = Path(__file__).parents[1] / "assets" / "starter.onnx"


class Metadata(Value):
    format: int = FORMAT_VERSION
    description: Description
    quantised: bool = False
    calibration: Calibration = Field(default={}, exclude_if=lambda calibration: not calibration)
    """Of a file that is not quantised. With it, the graph can be quantised as it is loaded."""
    fp32_nodes: tuple[str, ...]
    """The nodes that need more digits than any 16-bit type has: boxes, positions and ranks."""
    wide_nodes: tuple[str, ...]
    """The nodes whose values come near FP16's largest. BF16 can hold them."""
    probe: Probe

    @property
    def not_for_fp16(self) -> set[str]:
        return {*self.fp32_nodes, *self.wide_nodes}


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    metadata: Metadata

    @cached_property
    def id(self) -> str:
        return content_id(self.content)

    def graph(self) -> onnx.ModelProto:
        """A fresh copy, free to be changed."""
        return onnx.load_model_from_string(self.content)

    def in_int8(self) -> ModelFile:
        if self.metadata.quantised:
            return self
        graph = insert_qdq(widen_weights(self.graph()), self.metadata.calibration)
        return pack(graph, self.metadata.model_copy(update={"quantised": True, "calibration": {}}))


def content_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def pack(graph: onnx.ModelProto, metadata: Metadata) -> ModelFile:
    onnx.helper.set_model_props(graph, {METADATA_KEY: metadata.model_dump_json()})
    return ModelFile(graph.SerializeToString(), metadata)


def is_checkpoint(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


def read_model_file(path: Path) -> ModelFile:
    if is_checkpoint(path):
        raise ModelError(f"{path} is a checkpoint. Make a model file of it with `icfusion export`")
    content = path.read_bytes()
    try:
        entries = {e.key: e.value for e in onnx.load_model_from_string(content).metadata_props}
        if METADATA_KEY not in entries:
            raise ModelError(f"{path} has no icfusion metadata. Make it with `icfusion export`")
        fields = json.loads(entries[METADATA_KEY])
        if fields["format"] != FORMAT_VERSION:
            raise ModelError(
                f"{path} has format {fields['format']}, and this release reads format "
                f"{FORMAT_VERSION}. Upgrade icfusion"
            )
        metadata = Metadata.model_validate(fields)
    except ValidationError as error:
        raise ModelError(f"{path} has damaged metadata: {explain(error)}") from error
    except (DecodeError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is not an ONNX file, or is damaged or cut short") from error
    return ModelFile(content, metadata)
