"""The same app on Ray Serve: `serve run icfusion.cluster:build replicas=2`."""

import asyncio
from typing import Any

from fastapi import FastAPI
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from icfusion._tasks import start_task
from icfusion._values import Value, explain
from icfusion.api.app import create_app
from icfusion.api.front import Front
from icfusion.errors import BusyError, ConfigError, IcfusionError
from icfusion.runtime.loading import LoadedModel, load_model
from icfusion.serving.link import proxy
from icfusion.serving.service import Service
from icfusion.serving.settings import Settings
from icfusion.serving.site import Site
from icfusion.serving.startup import start_process

_OWNER_TIMEOUT_S = 10.0  # longer than a reader waits for an event
_OWNER_START_S = 120.0
_RAYS_OWN = ("host", "port", "workers", "device", "tls_cert", "tls_key", "labels")


class Placement(Value):
    replicas: PositiveInt = 1
    gpus: float = Field(default=0, ge=0, le=1)
    """For each replica."""
    cpus: PositiveFloat = 1


def build(arguments: dict[str, Any]) -> Any:
    """The arguments are those of `Placement`, and the settings that Ray does not decide."""
    given = {key: value for key, value in arguments.items() if key not in Placement.model_fields}
    try:
        placement = Placement.model_validate({k: v for k, v in arguments.items() if k not in given})
    except ValidationError as error:
        raise ConfigError(explain(error)) from error
    if refused := [key for key in given if key in _RAYS_OWN]:
        raise ConfigError(f"{refused[0]}: it does not apply on Ray")
    if "allowed_hosts" in given:
        given["allowed_host"] = given.pop("allowed_hosts")
    # We cannot tell where Ray's proxy listens, so it counts as open to the network. And Ray
    # shows each replica its own GPU alone.
    given |= {"host": "0.0.0.0", "device": "cuda:0" if placement.gpus else "cpu"}
    settings = Settings.parse(given | {"allow_no_key": True})  # the key is checked on each node
    Site(settings.cameras, may_pull=False)  # a wrong file fails here, and not in a node's log

    owner = serve.deployment(
        _Owner,
        name="cameras",
        max_ongoing_requests=10_000,
        ray_actor_options={"num_cpus": 0},
        logging_config={"enable_access_log": False},
    )
    replicas = serve.deployment(
        serve.ingress()(_Replica),
        name="icfusion",
        num_replicas=placement.replicas,
        # Our own queue refuses first, since its refusal says when to come back.
        max_ongoing_requests=10_000,
        graceful_shutdown_timeout_s=settings.deadline + 1,
        health_check_period_s=2,
        ray_actor_options={"num_cpus": placement.cpus, "num_gpus": placement.gpus},
        logging_config={"enable_access_log": False},  # it would hold URLs, and ours does not
    )
    return replicas.bind(given, owner.bind(settings))


class _Owner:
    """Holds every camera's state, so that any replica may take any frame."""

    async def __init__(self, settings: Settings) -> None:  # type: ignore[misc]
        start_process(settings)
        self._site = site = Site(settings.cameras, may_pull=False)
        self._targets = {
            "site": site,
            "cameras": site.cameras,
            "outlets": site.outlets,
            "reviews": site.reviews,
        }
        await site.start()
        start_task(site.run(None))

    async def call(self, target: str, method: str, *arguments: object) -> Any:
        try:
            return await getattr(self._targets[target], method)(*arguments)
        except IcfusionError as error:
            return error  # raised, Ray would wrap it, and log it as a failure

    async def __del__(self) -> None:
        await self._site.stop()
        await self._site.close()


class _Replica:
    async def __init__(self, given: dict[str, Any], owner: DeploymentHandle[Any]) -> None:  # type: ignore[misc]
        settings = Settings.parse(given)
        start_process(settings)
        self._owner, self._patience_s = owner, _OWNER_START_S
        site, cameras = proxy(self._ask, "site"), proxy(self._ask, "cameras")

        def load(device: str | None) -> LoadedModel:
            return load_model(settings.served_model, settings.backend, settings.precision, device)

        service = Service(settings, load, site, cameras)
        await service.start()
        self._patience_s = _OWNER_TIMEOUT_S
        outlets, reviews = proxy(self._ask, "outlets"), proxy(self._ask, "reviews")
        self._front = Front(settings, service.core, site, outlets, reviews, service)
        self._supervising = start_task(service.supervise())

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._front)

    async def check_health(self) -> None:
        """Ray replaces a replica for which this raises."""
        self._front.core.snapshot.check_live()

    async def _ask(self, *call: object) -> Any:
        try:
            async with asyncio.timeout(self._patience_s):
                answer = await self._owner.call.remote(*call)
        except RayTaskError:
            raise
        except (RayError, RayServeException, TimeoutError) as error:
            raise BusyError("the cameras' state is out of reach") from error
        if isinstance(answer, IcfusionError):
            raise answer
        return answer
