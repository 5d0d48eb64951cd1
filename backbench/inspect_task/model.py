"""Inspect's model as one of ours. It is called from the trial's thread."""

import json
from collections.abc import Iterator, Sequence

import anyio
from inspect_ai import model as theirs
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from recovery.models.protocol import Call, ContextOverflow, Image, Message, Offer, Reply, Stop

_STOPS: dict[str, Stop] = {"max_tokens": "length", "content_filter": "refusal"}


class InspectModel:
    """Inspect counts the tokens. With `shown_in`, the conversation becomes that sample's own."""

    calls_tools = True

    def __init__(self, model: theirs.Model, shown_in: TaskState | None = None) -> None:
        self.name = str(model)
        self._model = model
        self._state = shown_in

    def complete(self, messages: Sequence[Message]) -> Reply:
        return self.call(messages, Offer(functions=[]))

    def call(self, messages: Sequence[Message], offer: Offer) -> Reply:
        conversation = [each for message in messages for each in _as_theirs(message)]
        tools = [
            ToolInfo(
                name=each.name,
                description=each.description,
                parameters=tool_params(each.name, each.parameters),
            )
            for each in offer.functions
        ]
        anyio.from_thread.check_cancelled()
        output = anyio.from_thread.run(self._generate, conversation, tools)
        calls = [_as_ours(call) for call in output.message.tool_calls or []]
        return Reply(
            text=output.message.text,
            stop=_STOPS.get(output.stop_reason, "end"),
            calls=calls,
            native=[output.message.model_dump(mode="json")] if calls else [],
        )

    async def _generate(
        self, conversation: list[theirs.ChatMessage], tools: list[ToolInfo]
    ) -> theirs.ModelOutput:
        output = await self._model.generate(conversation, tools)
        if output.empty:
            raise RuntimeError(f"{self.name} gave no reply: {output.error}")
        if output.stop_reason == "model_length":
            raise ContextOverflow(f"the request is too long for {self.name}")
        if self._state is not None:
            self._state.output = output
            self._state.messages = [*conversation, output.message]
        return output


def tool_params(tool: str, schema: dict[str, object]) -> ToolParams:
    params = ToolParams.model_validate(schema)
    for name, about in params.properties.items():
        # Inspect refuses a parameter with none.
        about.description = about.description or f"The {name} for {tool}."
    return params


def content_of(text: str, images: Sequence[Image]) -> str | list[theirs.Content]:
    if not images:
        return text
    words: list[theirs.Content] = [theirs.ContentText(text=text)] if text else []
    return [*words, *(theirs.ContentImage(image=image.url()) for image in images)]


def _as_theirs(message: Message) -> Iterator[theirs.ChatMessage]:
    if message.native:
        yield from map(theirs.ChatMessageAssistant.model_validate, message.native)
        return
    for result in message.results:
        yield theirs.ChatMessageTool(
            tool_call_id=result.call.id,
            function=result.call.name,
            content=content_of(result.text, result.images),
        )
    content = content_of(message.text, message.images)
    if message.role == "system":
        yield theirs.ChatMessageSystem(content=content)
    elif message.role == "assistant":
        yield theirs.ChatMessageAssistant(content=content)
    elif content or not message.results:
        yield theirs.ChatMessageUser(content=content)


def _as_ours(call: ToolCall) -> Call:
    # What Inspect could not parse must not pass for a call with no arguments.
    arguments = call.parse_error or json.dumps(call.arguments)
    return Call(id=call.id, name=call.function, arguments=arguments)
