"""How the sinks are doing, for `GET /cameras` and the metrics."""

from pydantic import BaseModel, Field


class HistoryReport(BaseModel):
    error: str | None = Field(description="Why alarms cannot be stored now.")
    waiting: int = Field(description="Alarms that are in memory only.")
    lost: int


class WebhookReport(BaseModel):
    host: str = Field(description="The rest of its URL may be a secret.")
    error: str | None = None
    delivered: int = 0
    failures: int = 0


class BrokerReport(BaseModel):
    connected: bool
    dropped: int


class OutletsReport(BaseModel):
    history: HistoryReport | None
    webhooks: list[WebhookReport]
    mqtt: BrokerReport | None
