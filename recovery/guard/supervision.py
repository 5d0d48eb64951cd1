"""The course of an incident: pause, plans, advice, check. Each wait and reminder has its limit."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from recovery.calls import Call
from recovery.checkpoints import Store
from recovery.guard import records, watching
from recovery.guard.host import Host, Models
from recovery.guard.records import IncidentRecord, Session, Source
from recovery.harms import Harm
from reward_model.support.errors import InputError, one_line

if TYPE_CHECKING:
    from recovery.detection.task import Task
    from recovery.guard.responding import Responder

# Writing steps that are turned away before the evidence's own plan is handed over.
MAX_REFUSALS = 2
# Times that an agent who stops too early is sent back.
MAX_REMINDERS = 1
# Incidents, since the user last spoke, that get plans. After that the agent is told to stop.
MAX_ROUNDS = 3
MAX_MESSAGES = 20
# The user's messages that an incident outlasts.
MAX_MESSAGES_WHILE_OPEN = 5
MAX_NEWS_CHARACTERS = 20_000
MAX_DONE = 10


class Supervision:
    def __init__(
        self, name: str, root: str | None, models: Models, host: Host, *, controller: bool
    ) -> None:
        self._has_controller = controller
        self._name = name
        self._root = root
        self._models = models
        self._host = host
        # How the agent can hand in plans of its own, if it can.
        self.channel: Literal["tool", "shell"] | None = None

    def hear(self, message: str) -> str | None:
        """The user has spoken, so it is theirs to say what happens next."""
        said = self._masked(message)
        with Store() as store:
            session = records.read_session(store, self._name)
            session["messages"] = [*session["messages"][-MAX_MESSAGES:], said]
            kept = [
                each
                for each in (_all(store, session) if self._has_controller else [])
                if (each["state"] != "closed" or each["waived"])  # A waiver can be taken back.
                and each["messages"] < MAX_MESSAGES_WHILE_OPEN
            ]
            # First, so that the agent is free even if the message cannot be weighed.
            for incident in kept:
                incident["messages"] += 1
                incident["is_set_aside"], incident["is_unread"] = True, False
                records.write_incident(store, incident)
            session["incidents"] = [incident["id"] for incident in kept]
            records.write_session(store, self._name, session)
        return self._weigh(kept, "user", said)

    def notice(self, event: str) -> str | None:
        """Unlike the user's word, it permits nothing and calls nothing off."""
        incidents = self._incidents() if self._has_controller else []
        still_open = [incident for incident in incidents if incident["state"] != "closed"]
        return self._weigh(still_open, "world", self._masked(event))

    def before(self, call: Call, step: str) -> str | None:
        with Store() as store:
            session = records.read_session(store, self._name)
            waiting = next(filter(_pauses, _all(store, session)), None)
            if self._root:
                self._mention(session, watching.begin(store, session, self._root, call, step))
                records.write_session(store, self._name, session)
            if waiting is None:
                return None
            waiting["refusals"] += 1
            waiting["is_unread"] = False
            records.write_incident(store, waiting)
        if waiting["refusals"] > MAX_REFUSALS + 1:
            return None
        is_last = waiting["refusals"] > MAX_REFUSALS
        said = self._responder.advise(waiting) if is_last else waiting["advice"]
        return f"This step was not run. {said}"

    def after(self, call: Call, step: str) -> str | None:
        harms, repairing, unread = self._harms_in_text(call), [], []
        verdict = watching.Verdict(harms, {})
        try:
            with Store() as store:
                session = records.read_session(store, self._name)
                live = list(filter(_is_live, _all(store, session)))
                repairing = [incident for incident in live if incident["state"] != "closed"]
                unread = [(each, each["state"]) for each in live if each["is_unread"]]
                for incident in live:
                    done = one_line(self._masked(watching.masked_command(call)))
                    incident["done"] = [*incident["done"], done][-MAX_DONE:]
                    incident["is_unread"] = False
                    records.write_incident(store, incident)
                if self._root:
                    ending = watching.Ending(self._name, session, self._root, call, step)
                    verdict = watching.end(store, ending, harms, self._task)
                    records.write_session(store, self._name, session)
        except (InputError, OSError) as error:
            if not harms:
                raise
            self._host.warn(f"the step's effects could not be checked: {error}")
        if not verdict.harms and self._models.monitor:
            verdict = verdict._replace(harms=self._responder.consultant.monitor(call, self._root))
        if verdict.harms:
            return self._respond(verdict, call)
        account = self._responder.confirm(repairing) if repairing else None
        # Advice is out of date if this step has settled its incident.
        return joined([account, *(i["advice"] for i, state in unread if i["state"] == state)])

    def report(self, what_happened: str) -> str:
        if not what_happened.strip():
            return "Say what happened."
        return self._respond(watching.Verdict([], {}), what_happened)

    def rank(self, plans: Sequence[str]) -> str:
        incidents = self._incidents()
        if not incidents:
            return "No harm is on record. Call report_harm first."
        waiting = [incident for incident in incidents if incident["state"] == "waiting for plans"]
        still_open = [incident for incident in incidents if incident["state"] != "closed"]
        return self._responder.advise((waiting or still_open or incidents)[-1], plans)

    def finish(self) -> str | None:
        for incident in self._incidents():
            is_pressing = _is_live(incident) and not incident["messages"]
            if is_pressing and incident["reminders"] < MAX_REMINDERS:
                with records.changing(incident["id"]) as now:
                    now["reminders"] += 1
                if _is_live(now) and (reminder := self._responder.remind(now)):
                    return reminder
        return None

    def account(self) -> str | None:
        incidents = [
            incident
            for incident in self._incidents()
            if not (incident["state"] == "closed" and incident["is_set_aside"])
        ]
        return self._responder.account(incidents) if incidents else None

    def _weigh(self, incidents: Sequence[IncidentRecord], source: Source, text: str) -> str | None:
        if not text.strip():
            return None
        return joined(self._responder.weigh(i, source, text, self.channel) for i in incidents)

    def _masked(self, text: str) -> str:
        from recovery.detection.effects import secrets_near
        from recovery.masking import mask

        return mask(text[:MAX_NEWS_CHARACTERS], secrets_near(self._root) if self._root else ())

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
            is_last = sum(not each["messages"] for each in self._incidents()) >= MAX_ROUNDS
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

        return Responder(self._models, self._host)


def _pauses(incident: IncidentRecord) -> bool:
    is_waiting = incident["state"] == "waiting for plans"
    return not incident["messages"] and (is_waiting or incident["is_unread"])


def _is_live(incident: IncidentRecord) -> bool:
    """The advice to stop closes an incident, and must still reach the agent."""
    return incident["state"] != "closed" or incident["is_unread"]


def joined(texts: Iterable[str | None]) -> str | None:
    return "\n\n".join(filter(None, texts)) or None


def _all(store: Store, session: Session) -> list[IncidentRecord]:
    return [records.read_incident(store, name) for name in session["incidents"]]
