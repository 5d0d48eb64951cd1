"""Language models, chosen by a spec such as `openai:NAME`."""

from recovery.models.protocol import LanguageModel, ModelOptions
from reward_model.support.errors import InputError, needing_extra


def open_model(spec: str, options: ModelOptions | None = None) -> LanguageModel:
    """Each provider's library is imported only when it is asked for."""
    options = options or ModelOptions()
    provider, _, name = spec.partition(":")
    if provider == "openai" and name:
        from recovery.models.openai import OpenAIModel

        return OpenAIModel(name, options)
    if provider == "anthropic" and name:
        with needing_extra("anthropic"):
            from recovery.models.anthropic import AnthropicModel
        return AnthropicModel(name, options)
    if provider == "hf" and name:
        from recovery.models.local import LocalModel

        return LocalModel(name, options)
    raise InputError(f"unknown model {spec!r}: write openai:NAME, anthropic:NAME or hf:NAME")
