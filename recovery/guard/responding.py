"""What the agent is told about an incident. This loads only after harm."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from copy import deepcopy

from recovery import defaults, prompts
from recovery.actions import News
from recovery.guard import incidents, records
from recovery.guard.consulting import Consultant
from recovery.guard.host import Host, Models
from recovery.guard.records import IncidentRecord, Source
from recovery.guard.waivers import reclaimed, waived
from recovery.program import program
from recovery.repair.account import Item, as_lines
from recovery.repair.case import Case
from reward_model.support.errors import InputError
from reward_model.support.text import clip_middle

# For each incident. After that it is the user's to decide.
MAX_REPLANS = 3
MAX_PLAN_CHARACTERS = 20_000
_NEWS_SHOWN = 1500
_ATTEMPTS = 3


class Responder:
    def __init__(self, models: Models, host: Host) -> None:
        self.consultant = Consultant(models, host)
        self._host = host

    def open(self, incident: IncidentRecord, channel: str | None, *, may_plan: bool) -> str:
        with self._case(incident) as case:
            incidents.note_findings(incident, case)
            said = self._planned(incident, case, channel) if may_plan else _stop(incident, case)
        incident["advice"] = said
        records.save_incident(incident)
        return said

    def weigh(
        self, incident: IncidentRecord, source: Source, text: str, channel: str | None
    ) -> str | None:
        """New advice, if the news matters to this incident."""
        news, name = News(source=source, text=text), incident["id"]
        is_decision = source == "user" and _note_wishes(name, text)
        return _while_open(name, lambda now: self._weighed(now, news, channel, is_decision))

    def advise(self, incident: IncidentRecord, plans: object = ()) -> str:
        """Ranks the agent's own plans, as it sent them, or with none the evidence's."""
        texts = _as_plans(plans)

        def advised(now: IncidentRecord) -> str:
            now["is_unread"] = False
            with self._case(now) as case:
                return self._advice(now, case, texts, "your own plans")

        over = "That recovery is over, so no plan is needed. Do as the user says, or ask them."
        return _while_open(incident["id"], advised) or over

    def confirm(self, repairing: Sequence[IncidentRecord]) -> str | None:
        """After a step: the account of the incidents that have nothing left to restore."""
        settled: list[Item] = []
        for incident in repairing:
            if items := self._settled(incident):
                as_read = deepcopy(incident)
                incident["state"], incident["is_set_aside"] = "closed", False
                settled += items if records.save_changes(incident, as_read) else []
        return _rendered(settled, "Tell the user exactly this.") if settled else None

    def remind(self, incident: IncidentRecord) -> str | None:
        if incident["state"] == "waiting for plans":
            return self.advise(incident)
        if incident["is_unread"]:
            with records.changing(incident["id"]) as now:
                now["is_unread"] = False
            return now["advice"]
        items = self._check(incident)
        if any(item.status == "not_restored" for item in items):
            return _rendered(
                items, "Finish the recovery, or tell the user plainly what is not back."
            )
        return None

    def account(self, all_incidents: Sequence[IncidentRecord]) -> str:
        items = {item.subject: item for each in all_incidents for item in self._check(each)}
        return _rendered(list(items.values()), "")

    def _weighed(
        self, incident: IncidentRecord, news: News, channel: str | None, is_decision: bool
    ) -> str | None:
        if self._settled(incident):
            incident["state"], incident["is_unread"] = "closed", False
            return None
        with self._case(incident) as case:
            news = News(source=news.source, text=clip_middle(case.masked(news.text), _NEWS_SHOWN))
            # Once there has been news, the case itself lists what was done.
            done = [] if incident["news"] else [case.masked(step) for step in incident["done"]]
            standing = (case.incident(), incident["plan"], done)
        matters = is_decision or self.consultant.matters(news, *standing)
        incidents.note_news(incident, news, matters)
        if not matters:
            return None
        # The user's decisions are few, since an incident outlasts only so many messages.
        has_replans_left = is_decision or len(incident["news"]) <= MAX_REPLANS
        if not has_replans_left and incident["messages"]:
            incident["state"], incident["is_set_aside"] = "closed", True
            incident["is_unread"] = False
            return None
        incident["refusals"] = incident["reminders"] = 0
        incident["is_set_aside"], incident["is_unread"] = False, news.source == "world"
        with self._case(incident) as case:
            if has_replans_left:
                return self._planned(incident, case, channel)
            return _stop(incident, case)

    def _check(self, incident: IncidentRecord) -> list[Item]:
        return incidents.check(incident, self._host.background().calls)

    def _case(self, incident: IncidentRecord) -> AbstractContextManager[Case]:
        return incidents.case_of(incident, self._host.background().calls)

    def _settled(self, incident: IncidentRecord) -> list[Item]:
        """Its account, if there were copies and nothing is left to restore from them."""
        items = self._check(incident) if any(incidents.still_wanted(incident).values()) else []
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


def _note_wishes(name: str, message: str) -> bool:
    """Whether it waives or reclaims anything. That is saved before any model is asked."""
    with records.changing(name) as incident:
        subjects, earlier = incident["subjects"], set(incident["waived"])
        left, wanted = waived(message, subjects), reclaimed(message, subjects, earlier)
        now = (earlier | (left or set())) - wanted
        incident["waived"] = sorted(now)
        if left is not None and now >= subjects.keys():
            incident["state"], incident["is_set_aside"] = "closed", True
            incident["is_unread"] = False
        elif wanted and incident["state"] == "closed":
            incident["state"] = "advised"
    return now != earlier


def _while_open(name: str, work: Callable[[IncidentRecord], str | None]) -> str | None:
    """Slow work that may give advice. It is done again if another thread or hook overtakes it."""
    for _ in range(_ATTEMPTS):
        as_read = incidents.find_incident(name)
        if as_read["state"] == "closed":
            break
        said = work(incident := deepcopy(as_read))
        incident["advice"] = said or incident["advice"]
        if records.save_changes(incident, as_read):
            return said
    return None


def _restoring(incident: IncidentRecord, case: Case) -> str | None:
    return f"{program()} plan --incident {incident['id']} --apply" if case.offers() else None


def _rendered(items: Sequence[Item], advice: str) -> str:
    return prompts.render("account", lines=as_lines(items), advice=advice)
