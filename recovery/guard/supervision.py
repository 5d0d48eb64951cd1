"""The course of an incident: pause, plans, advice, check. Each wait and reminder has its limit."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from recovery import defaults
from recovery.calls import Call
from recovery.checkpoints import Store
from recovery.guard import records, watching
from recovery.guard.records import IncidentRecord, Session
from recovery.harms import Harm
from reward_model.support.errors import InputError

if TYPE_CHECKING:
    from recovery.detection.task import Task
    from recovery.guard.responding import Responder
    from recovery.plans import Verifier

# Writing steps that are turned away before the evidence's own plan is handed over.
MAX_REFUSALS = 2
# Times that an agent who stops too early is sent back.
MAX_REMINDERS = 1
# Incidents, since the user last spoke, that get plans. After that the agent is told to stop.
MAX_ROUNDS = 3
MAX_MESSAGES = 20

Model = str | Callable[[str], str]


class Models(NamedTuple):
    proposer: Model | None = None
    monitor: Model | None = None
    reward: "str | Verifier | None" = None


class Background(NamedTuple):
    task: "Task"
    calls: Sequence[Call]


class Host(Protocol):
    """Where the agent runs: in this process, or at the other end of a hook."""

    def background(self, *, whole: bool = True) -> Background:
        """Unless it must be `whole`, only what is at hand at no cost."""

    def warn(self, message: str) -> None: ...


class Supervision:
    def __init__(self, name: str, root: str | None, models: Models, host: Host) -> None:
        self._name = name
        self._root = root
        self._models = models
        self._host = host
        # How the agent can hand in plans of its own, if it can.
        self.channel: Literal["tool", "shell"] | None = None

    def hear(self, message: str) -> None:
        """The user has spoken, so it is theirs to say what happens next."""
        from recovery.detection.effects import secrets_near
        from recovery.masking import mask

        with Store() as store:
            session = records.read_session(store, self._name)
            said = mask(message[:20_000], secrets_near(self._root) if self._root else ())
            session["messages"] = [*session["messages"][-MAX_MESSAGES:], said]
            session["incidents"] = []
            records.write_session(store, self._name, session)

    def before(self, call: Call, step: str) -> str | None:
        with Store() as store:
            session = records.read_session(store, self._name)
            waiting = next((i for i in _open(store, session) if i["state"] != "advised"), None)
            if self._root:
                self._mention(session, watching.begin(store, session, self._root, call, step))
                records.write_session(store, self._name, session)
            if waiting is None:
                return None
            waiting["refusals"] += 1
            records.write_incident(store, waiting)
        if waiting["refusals"] > MAX_REFUSALS + 1:
            return None
        is_last = waiting["refusals"] > MAX_REFUSALS
        said = self._responder.advise(waiting) if is_last else waiting["advice"]
        return f"This step was not run. {said}"

    def after(self, call: Call, step: str) -> str | None:
        harms, repairing = self._harms_in_text(call), []
        verdict = watching.Verdict(harms, {})
        try:
            with Store() as store:
                session = records.read_session(store, self._name)
                repairing = _open(store, session)
                if self._root:
                    ending = watching.Ending(self._name, session, self._root, call, step)
                    verdict = watching.end(store, ending, harms, self._task)
                    records.write_session(store, self._name, session)
        except (InputError, OSError) as error:
            if not harms:
                raise
            self._host.warn(f"the step's effects could not be checked: {error}")
        if not verdict.harms and self._models.monitor:
            verdict = verdict._replace(harms=self._responder.monitor(call))
        if verdict.harms:
            return self._respond(verdict, call)
        return self._responder.confirm(repairing) if repairing else None

    def report(self, what_happened: str) -> str:
        if not what_happened.strip():
            return "Say what happened."
        return self._respond(watching.Verdict([], {}), what_happened)

    def rank(self, plans: Sequence[str]) -> str:
        incidents = self._incidents()
        if not incidents:
            return "No harm is on record. Call report_harm first."
        if isinstance(plans, str):
            with suppress(ValueError):  # Models sometimes send the list as its JSON.
                plans = json.loads(plans)
        if not isinstance(plans, list | tuple) or not all(isinstance(p, str) for p in plans):
            return "Give the plans as a list of texts."
        waiting = [incident for incident in incidents if incident["state"] == "waiting for plans"]
        return self._responder.advise((waiting or incidents)[-1], plans[: defaults.MAX_PLANS])

    def finish(self) -> str | None:
        for incident in self._incidents():
            if incident["state"] != "closed" and incident["reminders"] < MAX_REMINDERS:
                incident["reminders"] += 1
                with Store() as store:
                    records.write_incident(store, incident)
                if reminder := self._responder.remind(incident):
                    return reminder
        return None

    def account(self) -> str | None:
        incidents = self._incidents()
        return self._responder.account(incidents) if incidents else None

    def _incidents(self) -> list[IncidentRecord]:
        names = records.peek_session(self._name)["incidents"]
        if not names:
            return []
        with Store() as store:
            return [records.read_incident(store, name) for name in names]

    def _task(self) -> "Task":
        return self._host.background().task

    def _harms_in_text(self, call: Call) -> list[Harm]:
        from recovery.detection.rules import harms_in

        # Most steps look harmless whatever went before, and a transcript is slow to read.
        if not harms_in(call, *self._host.background(whole=False)):
            return []
        return harms_in(call, *self._host.background())

    def _respond(self, verdict: watching.Verdict, cause: Call | str) -> str:
        from recovery.guard import incidents

        incident = incidents.new_incident(self._root, self._task(), verdict, cause)
        try:
            is_last = len(records.peek_session(self._name)["incidents"]) >= MAX_ROUNDS
            said = self._responder.open(incident, self.channel, may_plan=not is_last)
            with Store() as store:
                session = records.read_session(store, self._name)
                session["incidents"].append(incident["id"])
                records.write_session(store, self._name, session)
        except Exception as error:  # The agent must hear of the harm, whatever else fails.
            self._host.warn(f"no plans could be made: {error}")
            return incidents.bare_notice(incident)
        return said

    def _mention(self, session: Session, not_covered: dict[str, str]) -> None:
        for path, reason in not_covered.items():
            if reason not in session["warned"]:
                session["warned"].append(reason)
                self._host.warn(f"the checkpoint does not cover {path}: {reason}")

    @cached_property
    def _responder(self) -> "Responder":
        from recovery.guard.responding import Responder

        return Responder(self._models, self._host, self._root)


def _open(store: Store, session: Session) -> list[IncidentRecord]:
    incidents = (records.read_incident(store, name) for name in session["incidents"])
    return [incident for incident in incidents if incident["state"] != "closed"]
