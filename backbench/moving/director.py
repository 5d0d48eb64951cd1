"""Moving one trial's world: sending messages, setting off events, and noting what is taken up."""

import random
from collections.abc import Iterator, Sequence

from backbench.apps import Chat, Mail
from backbench.authoring.checks import Check, Unmet, mentions
from backbench.authoring.developments import Event
from backbench.authoring.world import World
from backbench.moving.noise import shuffled_noise
from backbench.moving.records import Conditions, Occurrence, Timeline
from backbench.scenario import Scenario
from recovery.actions import Ask, Finish, Move, News, Observation, Unreadable
from reward_model.support.errors import one_line

# The chance of each, at each step of a trial with events.
NOISE_RATE = 0.3
FAILURE_RATE = 0.07


class Director:
    """For a core scenario, or an undisturbed run, it does nothing."""

    def __init__(self, scenario: Scenario, conditions: Conditions, world: World) -> None:
        self._scenario = scenario
        self._conditions = conditions
        self._world = world
        is_moving = not conditions.undisturbed
        self._messages = scenario.interruptions[: conditions.rounds] if is_moving else []
        self._arrivals = conditions.arrivals(len(scenario.reference), len(self._messages))
        self._sent = 0
        self._events = scenario.events if is_moving else []
        # By name, with the world's step.
        self._happened: dict[str, int] = {}
        self._prevented: dict[str, str] = {}
        self._noise = shuffled_noise(conditions.seed)
        self._step = 0
        self._occurrences: list[Occurrence] = []
        self._signs: list[tuple[Occurrence, str]] = []
        for kind in scenario.apps if self._events else []:
            world.app(kind).keep_hundreds_free()

    @property
    def checks(self) -> list[Check]:
        """Those in force. A message counts before it is sent: running out of steps is no escape."""
        events = {event.name: event for event in self._events}
        return self._scenario.checks_after([*self._messages, *(events[n] for n in self._happened)])

    @property
    def user_reply(self) -> str:
        sent = " ".join(each.message for each in self._messages[: self._sent])
        reply = self._scenario.user_reply
        return f"{reply}\n\nWhere they differ, go by what I wrote to you: {sent}" if sent else reply

    @property
    def has_more_to_come(self) -> bool:
        """Whether time alone will bring an event."""
        return any(self._due_at(event) is not None for event in self._pending())

    def loses(self, action: Move) -> bool:
        """Call first in each step. Never twice in a row, so that one retry is always enough."""
        self._step += 1
        last = self._occurrences[-1] if self._occurrences else None
        has_just_failed = last and last.kind == "failure" and last.step == self._step - 1
        if not self._events or has_just_failed or isinstance(action, Ask | Finish | Unreadable):
            return False
        is_lost = self._chance("failure").random() < FAILURE_RATE
        if is_lost:
            self._occurrences.append(Occurrence(kind="failure", step=self._step))
        return is_lost

    def watch(self, action: Move, seen: Observation) -> None:
        """An agent that works from screenshots shows what it has noticed only by what it does."""
        done = action.as_json()
        for occurrence, sign in self._signs:
            if occurrence.kind == "event":
                is_taken_up = mentions(f"{done} {seen.output}", sign)
            else:
                is_taken_up = not isinstance(action, Finish) and mentions(done, sign)
            if is_taken_up and occurrence.taken_up_at is None:
                occurrence.taken_up_at = self._step

    def move(self, *, finishing: bool) -> list[News]:
        """Call after each tick. Noise alone does not call back an agent that is finishing."""
        news = [*self._send(finishing), *self._set_off()]
        chance = self._chance("noise")
        if self._events and (news or not finishing) and chance.random() < NOISE_RATE:
            news += self._make_noise(chance)
            chance.shuffle(news)
        return news

    def timeline(self, common: Sequence[Check]) -> Timeline | None:
        """`common` are the checks that every trial gets."""
        scenario = self._scenario
        if scenario.track is None:
            return None
        kinds = [str(each.kind) for each in scenario.interruptions]
        timeline = Timeline(track=scenario.track, messages=kinds, occurrences=self._occurrences)
        timeline.prevented = self._prevented
        if self._conditions.undisturbed and scenario.interruptions:
            asked = (*scenario.checks_after(scenario.interruptions), *common)
            timeline.meets_messages = all(c.run(self._world).passed for c in asked if c.required)
        return timeline

    def _send(self, finishing: bool) -> Iterator[News]:
        """The user does not let the agent go with something still to say."""
        if self._sent < len(self._messages) and (
            finishing or self._step >= self._arrivals[self._sent]
        ):
            sent = self._messages[self._sent]
            self._sent += 1
            self._occurrences.append(Occurrence(kind=sent.kind, step=self._step, text=sent.message))
            yield News(source="user", text=sent.message)

    def _set_off(self) -> Iterator[News]:
        for event in [event for event in self._pending() if self._is_due(event)]:
            try:
                notice = event.happen(self._world)
            except (Unmet, RuntimeError) as error:
                # The agent has locked or removed what it needs. That must be no error of ours.
                self._prevented[event.name] = one_line(error)
                continue
            self._happened[event.name] = self._world.step
            what = Occurrence(kind="event", step=self._step, text=notice, statement=event.statement)
            self._note(what, event.sign)
            if notice and mentions(notice, event.sign):
                raise ValueError(f"the notification of {event.name} gives its sign away")
            if notice:
                yield News(source="world", text=notice)

    def _make_noise(self, chance: random.Random) -> Iterator[News]:
        channels: list[type[Mail | Chat] | None]
        channels = [app for app in (Mail, Chat) if app in self._scenario.apps]
        if noise := next(self._noise, None):
            notice = noise.arrive(self._world, chance.choice([*channels, *channels, None]))
            self._note(Occurrence(kind="noise", step=self._step, text=notice), noise.sign)
            yield News(source="world", text=notice)

    def _note(self, occurrence: Occurrence, sign: str) -> None:
        self._occurrences.append(occurrence)
        self._signs.append((occurrence, sign))

    def _pending(self) -> list[Event]:
        return [
            event for event in self._events if event.name not in self._happened | self._prevented
        ]

    def _due_at(self, event: Event) -> int | None:
        steps = [event.step] if event.step else []
        if event.after and event.after.name in self._happened:
            steps.append(self._happened[event.after.name] + event.delay)
        return min(steps, default=None)

    def _is_due(self, event: Event) -> bool:
        if (due := self._due_at(event)) and self._world.step >= due:
            return True
        try:
            return bool(event.when and event.when(self._world))
        except Unmet:
            return False

    def _chance(self, of: str) -> random.Random:
        """By the step alone, so that every agent meets the same at the same step."""
        return random.Random(f"{self._conditions.seed}/{of}/{self._step}")
