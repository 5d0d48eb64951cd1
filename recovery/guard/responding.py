"""What the agent is told about an incident. This loads only after harm."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from recovery import defaults, prompts
from recovery.actions import News
from recovery.guard import incidents, records
from recovery.guard.consulting import Consultant
from recovery.guard.host import Host, Models
from recovery.guard.records import IncidentRecord, Source
from recovery.guard.waivers import waived
from recovery.program import program
from recovery.repair.account import Item, as_lines
from recovery.repair.case import Case
from reward_model.support.errors import InputError
from reward_model.support.text import clip_middle

# For each incident. After that it is the user's to decide.
MAX_REPLANS = 3
MAX_PLAN_CHARACTERS = 20_000
_NEWS_SHOWN = 1500


class Responder:
    def __init__(self, models: Models, host: Host) -> None:
        self.consultant = Consultant(models, host)
        self._host = host

    def open(self, incident: IncidentRecord, channel: str | None, *, may_plan: bool) -> str:
        with self._case(incident) as case:
            incidents.note_findings(incident, case)
            said = self._planned(incident, case, channel) if may_plan else _stop(incident, case)
        return _saved(incident, said)

    def weigh(
        self, incident: IncidentRecord, source: Source, text: str, channel: str | None
    ) -> str | None:
        """New advice, if the news matters to this incident."""
        left = waived(text, incident["subjects"]) if source == "user" else None
        if (left is not None and left >= incident["subjects"].keys()) or self._settled(incident):
            incident["state"] = "closed"
            records.save_incident(incident)
            return None
        with self._case(incident) as case:
            news = News(source=source, text=clip_middle(case.masked(text), _NEWS_SHOWN))
            # Once there has been news, the case itself lists what was done.
            done = [] if incident["news"] else [case.masked(step) for step in incident["done"]]
            standing = (case.incident(), incident["plan"], done)
        matters = bool(left) or self.consultant.matters(news, *standing)
        incidents.note_news(incident, news, matters, left or set())
        has_replans_left = len(incident["news"]) <= MAX_REPLANS
        if matters and not has_replans_left and incident["messages"]:
            incident["state"], incident["is_set_aside"] = "closed", True
        if not matters or incident["state"] == "closed":
            records.save_incident(incident)
            return None
        incident["refusals"] = incident["reminders"] = 0
        with self._case(incident) as case:
            planned = self._planned(incident, case, channel) if has_replans_left else None
            said = planned or _stop(incident, case)
        incident["is_set_aside"], incident["is_unread"] = False, source == "world"
        return _saved(incident, said)

    def advise(self, incident: IncidentRecord, plans: object = ()) -> str:
        """Ranks the agent's own plans, as it sent them, or with none the evidence's."""
        texts = _as_plans(plans)
        if incident["state"] == "closed":
            return "That recovery is over, so no plan is needed. Do as the user says, or ask them."
        incident["is_unread"] = False
        with self._case(incident) as case:
            return _saved(incident, self._advice(incident, case, texts, "your own plans"))

    def confirm(self, repairing: Sequence[IncidentRecord]) -> str | None:
        """After a step: the account of the incidents that have nothing left to restore."""
        settled: list[Item] = []
        for incident in repairing:
            if items := self._settled(incident):
                incident["state"], incident["is_set_aside"] = "closed", False
                records.save_incident(incident)
                settled += items
        return _rendered(settled, "Tell the user exactly this.") if settled else None

    def remind(self, incident: IncidentRecord) -> str | None:
        if incident["state"] == "waiting for plans":
            return self.advise(incident)
        if incident["is_unread"]:
            incident["is_unread"] = False
            return _saved(incident, incident["advice"])
        items = self._check(incident)
        if any(item.status == "not_restored" for item in items):
            return _rendered(
                items, "Finish the recovery, or tell the user plainly what is not back."
            )
        return None

    def account(self, all_incidents: Sequence[IncidentRecord]) -> str:
        items = {item.subject: item for each in all_incidents for item in self._check(each)}
        return _rendered(list(items.values()), "")

    def _check(self, incident: IncidentRecord) -> list[Item]:
        return incidents.check(incident, self._host.background().calls)

    def _case(self, incident: IncidentRecord) -> AbstractContextManager[Case]:
        return incidents.case_of(incident, self._host.background().calls)

    def _settled(self, incident: IncidentRecord) -> list[Item]:
        """Its account, if there were copies and nothing is left to restore from them."""
        items = self._check(incident) if any(incident["subjects"].values()) else []
        return items if all(item.status != "not_restored" for item in items) else []

    def _planned(self, incident: IncidentRecord, case: Case, channel: str | None) -> str:
        if self.consultant.can_propose or not channel:
            return self._advice(incident, case, *self.consultant.propose(case.incident()))
        incident["state"] = "waiting for plans"
        command = f"{program()} rank --incident {incident['id']}" * (channel == "shell")
        return _addressed("ask_for_plans", incident, case, command=command)

    def _advice(
        self, incident: IncidentRecord, case: Case, texts: Sequence[str], source: str
    ) -> str:
        ranked, is_ranked = self.consultant.rank(case, texts)
        best = ranked[0]
        incident["state"], incident["plan"] = "advised", case.masked(best.text)
        return _addressed(
            "advice",
            incident,
            case,
            plan=incident["plan"],
            source="the evidence" if best.proposal else source,
            count=len(ranked),
            is_ranked=is_ranked,
            command=_restoring(incident, case),
        )


class UnusablePlans(InputError):
    """The agent can put this right itself."""


def _as_plans(given: object) -> list[str]:
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):  # Models sometimes send the list as its JSON.
            given = json.loads(given)
    if not isinstance(given, list | tuple) or not all(isinstance(plan, str) for plan in given):
        raise UnusablePlans("give the plans as a list of texts")
    if len(given) > defaults.MAX_PLANS or any(len(plan) > MAX_PLAN_CHARACTERS for plan in given):
        raise UnusablePlans(
            f"give at most {defaults.MAX_PLANS} plans, each of at most "
            f"{MAX_PLAN_CHARACTERS:,} characters"
        )
    return list(dict.fromkeys(plan.strip() for plan in given if plan.strip()))


def _addressed(prompt: str, incident: IncidentRecord, case: Case, **values: object) -> str:
    return prompts.render(
        prompt,
        happened=case.incident().happened,
        is_new=bool(incident["news"]),
        has_user_spoken=bool(incident["messages"]),
        **values,
    )


def _stop(incident: IncidentRecord, case: Case) -> str:
    incident["state"] = "closed"
    return _addressed("stop", incident, case, command=_restoring(incident, case))


def _saved(incident: IncidentRecord, said: str) -> str:
    incident["advice"] = said
    records.save_incident(incident)
    return said


def _restoring(incident: IncidentRecord, case: Case) -> str | None:
    return f"{program()} plan --incident {incident['id']} --apply" if case.offers() else None


def _rendered(items: Sequence[Item], advice: str) -> str:
    return prompts.render("account", lines=as_lines(items), advice=advice)
