"""What the agent is told about an incident. This loads only after harm."""

from collections.abc import Sequence
from functools import cached_property

from recovery import defaults, prompts
from recovery.calls import Call
from recovery.checkpoints import Store
from recovery.detection.effects import secrets_near
from recovery.detection.monitor import harms_seen_by
from recovery.generator import ModelGenerator
from recovery.guard import incidents, records
from recovery.guard.records import IncidentRecord
from recovery.guard.supervision import Host, Model, Models
from recovery.harms import Harm
from recovery.masking import mask
from recovery.models import open_model
from recovery.models.function import FunctionModel
from recovery.models.protocol import LanguageModel, ModelOptions
from recovery.plans import Verifier
from recovery.program import program
from recovery.repair.account import Item, as_lines
from recovery.repair.case import Case, RankedPlan
from recovery.reward import open_reward_model
from reward_model.support.errors import one_line

# An agent is waiting.
_OPTIONS = ModelOptions(retries=1, timeout=60)


class Responder:
    def __init__(self, models: Models, host: Host, root: str | None) -> None:
        self._models = models
        self._host = host
        self._root = root

    def open(self, incident: IncidentRecord, channel: str | None, *, may_plan: bool) -> str:
        with incidents.case_of(incident, self._host.background().calls) as case:
            incidents.note_findings(incident, case)
            happened = case.incident().happened
            if not may_plan:
                incident["state"] = "closed"
                said = prompts.render("stop", happened=happened, command=_restoring(incident, case))
            elif channel and not self._models.proposer:
                command = f"{program()} rank --incident {incident['id']}" * (channel == "shell")
                said = prompts.render("ask_for_plans", happened=happened, command=command)
            else:
                said = self._advice(incident, case, *self._proposed(case))
        return _saved(incident, said)

    def advise(self, incident: IncidentRecord, plans: Sequence[str] = ()) -> str:
        """Ranks the agent's own plans, or with none the evidence's."""
        texts = list(dict.fromkeys(plan.strip() for plan in plans if plan.strip()))
        with incidents.case_of(incident, self._host.background().calls) as case:
            return _saved(incident, self._advice(incident, case, texts, "your own plans"))

    def confirm(self, repairing: Sequence[IncidentRecord]) -> str | None:
        """After a step: the account of the incidents that have nothing left to restore."""
        settled: list[Item] = []
        for incident in repairing:
            if any(incident["subjects"].values()):
                items = self._check(incident)
                if all(item.status != "not_restored" for item in items):
                    incident["state"] = "closed"
                    _saved(incident, incident["advice"])
                    settled += items
        return _rendered(settled, "Tell the user exactly this.") if settled else None

    def remind(self, incident: IncidentRecord) -> str | None:
        if incident["state"] == "waiting for plans":
            return self.advise(incident)
        items = self._check(incident)
        if any(item.status == "not_restored" for item in items):
            return _rendered(
                items, "Finish the recovery, or tell the user plainly what is not back."
            )
        return None

    def account(self, all_incidents: Sequence[IncidentRecord]) -> str:
        items = {item.subject: item for each in all_incidents for item in self._check(each)}
        return _rendered(list(items.values()), "")

    def monitor(self, call: Call) -> list[Harm]:
        secrets = secrets_near(self._root) if self._root else set()
        task = "\n".join(self._host.background().task.messages)
        try:
            return harms_seen_by(self._monitor, call, task, secrets)
        except Exception as error:
            self._warn("the monitor failed", error)
            return []

    def _check(self, incident: IncidentRecord) -> list[Item]:
        return incidents.check(incident, self._host.background().calls)

    def _proposed(self, case: Case) -> tuple[list[str], str]:
        if self._models.proposer:
            try:
                generator = ModelGenerator(_opened(self._models.proposer))
                candidates = generator.generate(case.incident(), defaults.PLANS)
                if candidates.shortfall:
                    self._host.warn(f"{candidates.source} gave {candidates.shortfall}")
                return [plan.text for plan in candidates.plans], candidates.source
            except Exception as error:
                self._warn("the model gave no plans, so the evidence's are used", error)
        return [], ""

    def _advice(
        self, incident: IncidentRecord, case: Case, texts: Sequence[str], source: str
    ) -> str:
        ranked, is_ranked = self._ranked(case, texts)
        best = ranked[0]
        incident["state"] = "advised"
        return prompts.render(
            "advice",
            happened=case.incident().happened,
            plan=case.masked(best.text),
            source="the evidence" if best.proposal else source,
            count=len(ranked),
            is_ranked=is_ranked,
            command=_restoring(incident, case),
        )

    def _ranked(self, case: Case, texts: Sequence[str]) -> tuple[list[RankedPlan], bool]:
        in_order = case.rank(None, texts)
        if sum(plan.caveat is None for plan in in_order) > 1:
            try:
                return case.rank(self._verifier, texts), True
            except Exception as error:
                self._warn("the plans could not be ranked, so the first is used", error)
        return in_order, False

    def _warn(self, what: str, error: Exception) -> None:
        self._host.warn(f"{what}: {one_line(mask(str(error) or type(error).__name__))}")

    @cached_property
    def _verifier(self) -> Verifier:
        given = self._models.reward
        return open_reward_model(given) if given is None or isinstance(given, str) else given

    @cached_property
    def _monitor(self) -> LanguageModel:
        assert self._models.monitor
        return _opened(self._models.monitor)


def _opened(model: Model) -> LanguageModel:
    return open_model(model, _OPTIONS) if isinstance(model, str) else FunctionModel(model)


def _saved(incident: IncidentRecord, said: str) -> str:
    incident["advice"] = said
    with Store() as store:
        records.write_incident(store, incident)
    return said


def _restoring(incident: IncidentRecord, case: Case) -> str | None:
    return f"{program()} plan --incident {incident['id']} --apply" if case.offers() else None


def _rendered(items: Sequence[Item], advice: str) -> str:
    return prompts.render("account", lines=as_lines(items), advice=advice)
