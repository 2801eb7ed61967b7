"""What adapters' settings are built from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from son_core.files.toml import explain

ModelT = TypeVar("ModelT", bound=BaseModel)


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


Place = Annotated[Path, AfterValidator(_beside_settings)]  # counts from the settings file's folder


class Options(BaseModel):
    """Base of a table of settings. An unknown key is an error, so that typos are found."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Setup:
    """What an adapter's factory is given."""

    source: Path  # the settings file
    table: dict[str, Any]  # its [adapter] table, without `name`
    state_dir: Path  # for whatever must survive a restart

    def options(self, model: type[ModelT]) -> ModelT:
        """The adapter's table, checked. An error names the file and the key."""
        try:
            return model.model_validate(self.table, context=self.source.parent)
        except ValidationError as error:
            raise explain(model, error, f"{self.source}: [adapter]") from None
