"""Alarms to one HTTP receiver, in order and at least once, as Standard Webhooks describes."""

import asyncio
import base64
import hashlib
import hmac
import logging
import random
import ssl
import time
from pathlib import Path

import httpx

from icfusion.alarms import Alarm
from icfusion.cameras.file import WebhookSettings
from icfusion.errors import BusyError, WrongKeyError
from icfusion.events.alarm_log import AlarmLog
from icfusion.events.report import WebhookReport

log = logging.getLogger(__name__)

_TIMEOUT_S = 15.0
_LOOK_AGAIN_S = 1.0
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 60.0
_JITTER = 0.2  # of the wait


class Webhook:
    def __init__(self, settings: WebhookSettings, folder: Path, number: int) -> None:
        """`number` is its place in the cameras file."""
        self.settings, self._url = settings, httpx.URL(settings.url.get_secret_value())
        self.key = hashlib.sha256(str(self._url).encode()).hexdigest()
        """It names the receiver in the history, which must not hold the URL."""
        self.report = WebhookReport(host=self._url.netloc.decode())
        ca_file = settings.ca_file and folder / settings.ca_file
        try:
            self._trust = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise WrongKeyError(("webhooks", number, "ca_file"), str(error.strerror)) from error

    async def run(self, alarms: AlarmLog, delivered: dict[str, int]) -> None:
        """Until it is cancelled. It keeps its place in `delivered`."""
        async with httpx.AsyncClient(verify=self._trust, trust_env=False, timeout=None) as http:
            while True:
                last_id = delivered[self.key]
                for alarm in await self._following(alarms, last_id):
                    if self.settings.matches(alarm):
                        await self._deliver(http, alarm)
                    if delivered[self.key] != last_id:
                        break  # a history that opened late knows of older ones
                    delivered[self.key] = last_id = alarm.id

    async def _following(self, alarms: AlarmLog, last_id: int) -> list[Alarm]:
        try:
            following = await alarms.after(last_id, _LOOK_AGAIN_S)
        except BusyError:  # the history cannot be read
            await asyncio.sleep(_LOOK_AGAIN_S)
            return []
        if following and alarms.has_lost(last_id):
            log.error("The webhook at %s missed alarms. A [history] keeps them", self.report.host)
        return following

    async def _deliver(self, http: httpx.AsyncClient, alarm: Alarm) -> None:
        wait_s, report = _FIRST_WAIT_S, self.report
        while error := await self._post(http, alarm):
            if error != report.error:
                log.warning("The webhook at %s will be tried again: %s", report.host, error)
            report.error, report.failures = error, report.failures + 1
            await asyncio.sleep(wait_s * random.uniform(1 - _JITTER, 1))
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        if report.error:
            log.info("The webhook at %s works again", report.host)
        report.error, report.delivered = None, report.delivered + 1

    async def _post(self, http: httpx.AsyncClient, alarm: Alarm) -> str | None:
        """What went wrong, if anything."""
        body = alarm.model_dump_json().encode()
        headers = {"Content-Type": "application/json"} | self._signed(alarm, body)
        try:
            async with (
                asyncio.timeout(_TIMEOUT_S),
                http.stream("POST", self._url, content=body, headers=headers) as answer,
            ):  # its body is not read, since it may be of any length
                return None if answer.is_success else f"it answers {answer.status_code}"
        except TimeoutError:
            return f"no answer in {_TIMEOUT_S:g} s"
        except (httpx.HTTPError, OSError) as error:
            untrusted = "CERTIFICATE" in str(error)
            return "its certificate is not trusted" if untrusted else "it cannot be reached"

    def _signed(self, alarm: Alarm, body: bytes) -> dict[str, str]:
        name, now = str(alarm.id), str(int(time.time()))
        headers = {"webhook-id": name, "webhook-timestamp": now}
        if key := self.settings.signing_key:
            digest = hmac.digest(key, f"{name}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        return headers
