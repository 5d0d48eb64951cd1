"""A chat model run in this process with transformers."""

import io
import json
import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from PIL import Image

from recovery.models.protocol import (
    ContextOverflow,
    Message,
    ModelError,
    ModelOptions,
    ModelUnavailable,
    Reply,
    Usage,
)
from reward_model.hub import from_pretrained
from reward_model.support.errors import one_line

MIN_REPLY_TOKENS = 128
MIN_LOOP_TOKENS = 96


def is_looping(tokens: Sequence[int]) -> bool:
    """Whether a reply ends with one passage over and over, as small models' do until the limit."""
    for period in range(1, len(tokens) // 3 + 1):
        span = max(3 * period, MIN_LOOP_TOKENS)
        may_repeat = span <= len(tokens) and tokens[-1] == tokens[-1 - period]
        if may_repeat and tokens[-span:-period] == tokens[period - span :]:
            return True
    return False


class LocalModel:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = f"hf:{name}"
        self._options = options
        self._one_at_a_time = threading.Lock()
        config = from_pretrained(transformers.AutoConfig, name)
        self._sees = getattr(config, "vision_config", None) is not None
        self._context = getattr(config.get_text_config(), "max_position_embeddings", 1 << 20)
        reader = transformers.AutoProcessor if self._sees else transformers.AutoTokenizer
        self._processor = from_pretrained(reader, name)
        if not self._processor.chat_template:
            raise ModelUnavailable(f"{self.name} is not a chat model: it has no chat template")
        gpu = torch.cuda.is_available()
        self._model = from_pretrained(
            transformers.AutoModelForImageTextToText
            if self._sees
            else transformers.AutoModelForCausalLM,
            name,
            dtype="auto" if gpu else torch.float32,  # Half precision is slow on most CPUs.
            use_safetensors=True,
        ).to("cuda" if gpu else "cpu")

    def complete(self, messages: Sequence[Message]) -> Reply:
        with self._one_at_a_time:
            inputs = self._encode(messages)
            length = inputs["input_ids"].shape[1]
            room = min(self._options.max_tokens, self._context - length)
            if room < min(self._options.max_tokens, MIN_REPLY_TOKENS):
                raise ContextOverflow(
                    f"{length} tokens and a reply overflow the {self._context} of {self.name}"
                )
            try:
                output = self._model.generate(
                    **inputs,
                    max_new_tokens=room,
                    max_time=self._options.timeout,
                    stopping_criteria=[lambda ids, *_, **__: is_looping(ids[0, length:].tolist())],
                )[0, length:].tolist()
            except torch.OutOfMemoryError:
                raise ContextOverflow(f"{self.name} ran out of memory on {length} tokens") from None
            text = self._answer(inputs["input_ids"][0].tolist(), output)
        ends = self._model.generation_config.eos_token_id
        ended = output[-1] in (ends if isinstance(ends, list) else [ends])
        usage = Usage(requests=1, input_tokens=length, output_tokens=len(output))
        if not (ended or len(output) >= room or is_looping(output)):
            # The machine was slow, which must not count against the model.
            error = ModelError(
                f"{self.name} did not finish a reply within {self._options.timeout:g} seconds; "
                "raise --timeout"
            )
            error.usage = usage
            raise error
        return Reply(text=text, stop="end" if ended else "length", usage=usage)

    def _answer(self, prompt: list[int], output: list[int]) -> str:
        tokenizer = getattr(self._processor, "tokenizer", self._processor)
        if tokenizer.response_template is None:
            return str(tokenizer.decode(output, skip_special_tokens=True))
        # Special tokens may mark the reasoning. Without them, its drafts would pass for the answer.
        try:
            message = tokenizer.parse_response(output, prefix=prompt)
        except (ValueError, RecursionError):  # Such as a call whose JSON is broken.
            return ""
        calls = map(json.dumps, message.get("tool_calls") or [])
        return "\n".join([message.get("content") or "", *calls]).strip()

    def _encode(self, messages: Sequence[Message]) -> Any:
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        try:
            return self._processor.apply_chat_template(
                chat,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self._model.device)
        except TemplateError as error:
            # Some templates, such as Gemma 2's, have no system role.
            if [message.role for message in messages[:2]] == ["system", "user"]:
                system, first, *rest = messages
                joined = first.model_copy(update={"text": f"{system.text}\n\n{first.text}"})
                return self._encode([joined, *rest])
            raise ModelUnavailable(f"{self.name} rejects the chat: {one_line(error)}") from error

    def _content(self, message: Message) -> str | list[dict[str, Any]]:
        if not self._sees:
            if message.images:
                raise ModelUnavailable(f"{self.name} cannot see images")
            return message.text
        pictures = [Image.open(io.BytesIO(image.data)).convert("RGB") for image in message.images]
        parts = [{"type": "image", "image": picture} for picture in pictures]
        return [*parts, {"type": "text", "text": message.text}]
