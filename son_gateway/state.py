"""What the gateway keeps across restarts: small JSON files, each with a version."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from son_core.errors import InputError
from son_core.files.source import write_atomic


class State(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")

    version: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        """A file that cannot be read is left alone: starting afresh would count things twice."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError as error:
            newer = any(fault["loc"] == ("version",) for fault in error.errors())
            cause = "a later release wrote it" if newer else "it is damaged"
            raise InputError(f"{path}: {cause}") from None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, self.model_dump_json())
