"""The answer to `GET /model`."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from icfusion.frames import InputSpec
from icfusion.runtime.engine import Backend, Precision

if TYPE_CHECKING:  # a worker process loads no model
    from icfusion.runtime.loading import LoadedModel


class SelfCheck(BaseModel):
    passed: bool
    deviation: float
    tolerance: float


class ModelInfo(BaseModel):
    name: str
    id: str
    labels: tuple[str, ...]
    threshold: float
    input: InputSpec
    provenance: dict[str, str]
    backend: Backend
    device: str
    precision: Precision
    self_check: SelfCheck
    fallbacks: tuple[str, ...] = Field(description="The faster back ends that failed, and why.")
    workers: list[str] = Field(
        description="Each device's engine. The fields above are the first's."
    )
    reload_error: str | None = Field(description="Why the file's newest content is not served.")

    @classmethod
    def of(cls, replicas: list[LoadedModel]) -> ModelInfo:
        model = replicas[0]
        check = SelfCheck(
            passed=model.deviation <= model.tolerance,
            deviation=model.deviation,
            tolerance=model.tolerance,
        )
        return cls(
            **dict(model.description),
            **model.choice._asdict(),
            id=model.id,
            self_check=check,
            fallbacks=model.fallbacks,
            workers=[str(replica.choice) for replica in replicas],
            reload_error=None,
        )
