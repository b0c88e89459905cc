"""What `GET /cameras` says of a source. It imports without the `video` extra."""

from pydantic import BaseModel, Field


class SourceState(BaseModel):
    connected: bool
    error: str | None
    frames: int
    dropped: int = Field(description="Frames that were passed over for newer ones.")
    reconnects: int
