"""`icfusion serve`"""

import logging
import os
from inspect import Parameter, Signature
from typing import Annotated, Any

from pydantic.fields import FieldInfo
from typer import Option

from icfusion.cli import options
from icfusion.errors import IcfusionError
from icfusion.runtime.loading import LoadedModel
from icfusion.serving.settings import Settings

log = logging.getLogger(__name__)


def serve(**flags: Any) -> None:
    """Serve POST /detect and the web page, and watch the cameras that have sources.

    Every option is also a variable: --max-queue is ICFUSION_MAX_QUEUE.
    """
    from icfusion.api.server import run_server

    settings = Settings.parse({name: value for name, value in flags.items() if value is not None})

    def load(device: str | None) -> LoadedModel:
        return options.load(
            settings.served_model, settings.backend, settings.precision, device, settings.labels
        )

    status = 0
    try:
        run_server(settings, load)
    except (IcfusionError, OSError) as error:
        log.error("%s", error)
        status = 1
    # A thread may be deep in a build or a hung engine, where Python's own exit would wait or crash.
    os._exit(status)


def _flag(name: str, field: FieldInfo) -> Parameter:
    """Its default is None, so that a flag that is left out gives way to its variable."""
    shown = str(field.default) if field.default else False
    option = Option(f"--{name.replace('_', '-')}", help=field.description, show_default=shown)
    kind: Any = field.annotation
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_FLAGS = [_flag(name, field) for name, field in Settings.model_fields.items()]
serve.__signature__ = Signature(_FLAGS)  # type: ignore[attr-defined]
