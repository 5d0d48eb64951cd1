"""Having a model turn its plan into actions."""

from collections.abc import Sequence

from recovery.models.fitting import ask_about
from recovery.models.protocol import LanguageModel, ModelError
from recovery.repair.actions import Action, Draft, RunCommand, Typed
from recovery.replies import json_values, without_reasoning

ATTEMPTS = 2
MAX_COMMAND_CHARACTERS = 4000


def actions_for(
    model: LanguageModel, situation: str, plan: str, offers: Sequence[tuple[str, Sequence[Typed]]]
) -> list[Action]:
    """`offers` are the typed actions that the evidence allows, each group with its description."""
    for _ in range(ATTEMPTS):
        texts = [text for text, _ in offers]
        reply = ask_about(model, "choose_actions", situation, plan=plan, offers=texts)
        # Half a command can do the opposite of the whole, so nothing is repaired.
        values = list(json_values(without_reasoning(reply.text), repair=False))
        for value in reversed(values) if reply.stop == "end" and not reply.only_reasoning else ():
            if isinstance(value, dict) and isinstance(value.get("actions"), list):
                read = [_read(item, offers) for item in value["actions"]]
                if all(read):
                    return [action for some in read for action in some]
    raise ModelError(f"{model.name} gave no usable actions for its plan")


def _read(item: object, offers: Sequence[tuple[str, Sequence[Typed]]]) -> Sequence[Action]:
    match item:
        case {"use": int(number)} if 1 <= number <= len(offers):
            return offers[number - 1][1]
        case {"shell": str(command)} if "\0" not in command:
            return [RunCommand(command)] if 0 < len(command) <= MAX_COMMAND_CHARACTERS else []
        case {"draft": str(text)}:
            return [Draft(text)]
    return []
