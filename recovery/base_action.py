"""What all actions share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, field_validator

from reward_model.preferences import Text

MAX_TEXT_BYTES = 100_000  # Linux passes a program no single string above 128 KiB.


def _without_nul(code: str) -> str:
    if "\0" in code:
        raise ValueError("cannot hold a NUL character")
    return code


Runnable = Annotated[Text, AfterValidator(_without_nul)]


class BaseAction(BaseModel):
    model_config = ConfigDict(frozen=True)

    @field_validator("*")
    @classmethod
    def _bounded(cls, value: object) -> object:
        if isinstance(value, str) and len(value.encode()) > MAX_TEXT_BYTES:
            raise ValueError(f"must be at most {MAX_TEXT_BYTES} bytes")
        return value

    def as_json(self) -> str:
        """As an agent would write it, without the fields left at their defaults."""
        usual = {
            n for n, field in type(self).model_fields.items() if getattr(self, n) == field.default
        }
        return self.model_dump_json(exclude=usual - {"type"})
