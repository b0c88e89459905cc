"""The same app on Ray Serve: `serve run icfusion.cluster:build replicas=2`."""

import threading
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from icfusion._values import Value, explain
from icfusion.api.app import create_app
from icfusion.api.model_watch import ModelWatch
from icfusion.api.service import Service
from icfusion.api.settings import Settings, api_key
from icfusion.cameras.file import CamerasFile, read_cameras_file
from icfusion.detector import Detector
from icfusion.errors import BusyError, ConfigError
from icfusion.frames.memory import CameraMemory, Memories, Stamp, Visit
from icfusion.runtime.engine import Backend, Precision
from icfusion.streams import Site

_MEMORY_TIMEOUT_S = 2.0


class Arguments(Value):
    replicas: PositiveInt = 1
    gpus: float = Field(default=0, ge=0, le=1)
    """For each replica."""
    cpus: PositiveFloat = 1
    model: Path | None = None
    """It must be at this path on every node."""
    cameras: Path | None = None
    backend: Backend = "auto"
    precision: Precision = "auto"
    allow_no_key: bool = False
    allowed_hosts: str = ""
    """Separated by commas."""
    max_queue: PositiveInt = 64
    deadline: PositiveFloat = 10.0
    engine_timeout: PositiveFloat = 30.0


def build(given: dict[str, Any]) -> Any:
    try:
        arguments = Arguments.model_validate(given)
    except ValidationError as error:
        raise ConfigError(explain(error)) from error
    file = read_cameras_file(arguments.cameras) if arguments.cameras else None
    if file and file.live:
        raise ConfigError("every replica would pull the cameras' sources. Use `icfusion serve`")
    keeper = serve.deployment(
        _Keeper, name="memory", max_ongoing_requests=1000, ray_actor_options={"num_cpus": 0}
    )
    replicas = serve.deployment(
        serve.ingress()(_Replica),
        name="icfusion",
        num_replicas=arguments.replicas,
        # Room for our own queue to fill, whose refusal says when to come back.
        max_ongoing_requests=2 * arguments.max_queue,
        max_queued_requests=arguments.max_queue,
        health_check_period_s=2,
        ray_actor_options={"num_cpus": arguments.cpus, "num_gpus": arguments.gpus},
    )
    return replicas.bind(arguments, file, keeper.bind())


class _Keeper:
    """Holds every camera's state, so that any replica may take any frame."""

    def __init__(self) -> None:
        self._memories = Memories()

    async def recall(self, camera: str, stamp: Stamp) -> Visit:
        return self._memories.of(camera).recall(stamp)

    async def record(self, camera: str, stamp: Stamp, visit: Visit) -> None:
        self._memories.of(camera).record(stamp, visit)


class _KeptMemory(CameraMemory):
    def __init__(self, keeper: DeploymentHandle[Any], camera: str) -> None:
        self._keeper, self._camera = keeper, camera

    def recall(self, stamp: Stamp) -> Visit:
        visit: Visit = self._ask("recall", stamp)
        return visit

    def record(self, stamp: Stamp, visit: Visit) -> None:
        self._ask("record", stamp, visit)

    def _ask(self, method: str, *arguments: object) -> Any:
        try:
            call = getattr(self._keeper, method).remote(self._camera, *arguments)
            return call.result(timeout_s=_MEMORY_TIMEOUT_S)
        except (RayError, RayServeException, TimeoutError) as error:
            raise BusyError("the cameras' state is out of reach") from error


class _KeptMemories(Memories):
    def __init__(self, keeper: DeploymentHandle[Any]) -> None:
        super().__init__()
        self._keeper = keeper

    def of(self, camera: str) -> CameraMemory:
        return _KeptMemory(self._keeper, camera)


class _Replica:
    def __init__(
        self, arguments: Arguments, file: CamerasFile | None, keeper: DeploymentHandle[Any]
    ) -> None:
        # We cannot tell where Ray's proxy listens, so it counts as open to the network.
        if not (api_key() or arguments.allow_no_key):
            raise ConfigError("set ICFUSION_API_KEY on every node, or pass allow_no_key=true")
        settings = Settings(
            host="0.0.0.0", api_key=api_key(), allow_no_key=arguments.allow_no_key,
            allowed_hosts=tuple(filter(None, arguments.allowed_hosts.split(","))),
            max_queue=arguments.max_queue, deadline_s=arguments.deadline,
            engine_timeout_s=arguments.engine_timeout,
        )  # fmt: skip

        def load() -> Detector:
            return Detector(
                arguments.model, backend=arguments.backend, precision=arguments.precision,
                device="cuda:0" if arguments.gpus else "cpu",  # Ray shows us our own GPU alone
                cameras=file.cameras if file else None,
            )  # fmt: skip

        watch = ModelWatch(load, arguments.model)
        self._service = Service(settings, watch, Site(file), _KeptMemories(keeper))
        self._service.start()
        threading.Thread(target=self._service.supervise, daemon=True).start()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._service)

    def check_health(self) -> None:
        """Ray replaces a replica for which this raises."""
        self._service.check_live()
