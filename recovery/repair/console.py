"""`recovery plan` at a terminal: showing plans, asking, and giving the account."""

import json
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from recovery.generator import ModelGenerator
from recovery.models.protocol import LanguageModel, ModelError
from recovery.plans import Verifier
from recovery.repair.account import Item, as_lines
from recovery.repair.actions import Action, Draft, RunCommand
from recovery.repair.case import Case, RankedPlan
from recovery.repair.proposals import outermost
from recovery.repair.translation import actions_for
from recovery.reward import open_reward_model
from reward_model.support.errors import InputError
from reward_model.support.text import encodable, printable

log = logging.getLogger(__name__)

MAX_ACTIONS_SHOWN = 200


@dataclass(frozen=True)
class Request:
    model: LanguageModel | None
    reward_model: str | None
    count: int
    shows_all: bool
    applies: bool
    # Which plan to apply, from 1.
    pick: int
    is_approved: bool
    as_json: bool


def plan_and_apply(case: Case, request: Request) -> bool:
    """Returns whether every action that was approved did what it should."""
    # Before any request, so that a wrong folder costs no tokens.
    verifier, texts, shortfall = _verifier(case, request), [], None
    if request.model:
        candidates = ModelGenerator(request.model).generate(case.incident(), request.count)
        texts, shortfall = [plan.text for plan in candidates.plans], candidates.shortfall
        if shortfall:
            log.warning("%s gave %s", request.model.name, shortfall)
    plans = case.rank(verifier, texts)[: max(request.count, len(texts) + 1)]
    if request.pick > len(plans):
        raise InputError(f"--pick {request.pick}: there are only {len(plans)} plan(s)")
    source = request.model.name if request.model and texts else "evidence"
    if not request.as_json:
        _show(case, plans, source, request, is_ranked=verifier is not None)
    items = _apply(case, plans, request) if request.applies else None
    if request.as_json:
        answer = {
            "source": source,
            "ranked": verifier is not None,
            "shortfall": shortfall,
            "evidence": [encodable(fact) for fact in case.facts()],
            "plans": [_as_json(case, plan, source) for plan in plans],
        }
        account = {} if items is None else {"account": [item.model_dump() for item in items]}
        print(json.dumps(answer | account))
    elif items is not None:
        _say("", *as_lines(items))
    return all(item.status != "not_restored" for item in items or ())


def _verifier(case: Case, request: Request) -> Verifier | None:
    if request.model or request.reward_model:
        return open_reward_model(request.reward_model)
    wants_others = request.shows_all or request.as_json or request.pick > 1
    if sum(wants_others or not plan.caveat for plan in case.rank(None)) < 2:
        return None  # There is nothing to choose, and loading it takes seconds or a download.
    try:
        return open_reward_model(None)
    except InputError as error:
        log.warning("the plans are in the evidence's own order: %s", error)
        return None


def _show(
    case: Case, plans: Sequence[RankedPlan], source: str, request: Request, *, is_ranked: bool
) -> None:
    _say(*case.facts())
    if any(loss.fixes for loss in case.findings.unmentioned):
        _say("To get back what you did not mention, name it.")
    how = ", ranked by the reward model" if is_ranked else ""
    _say("", f"{len(plans)} plan(s) from {'the evidence' if source == 'evidence' else source}{how}")
    for number, plan in enumerate(plans, 1):
        if request.shows_all or number == request.pick:
            score = f"({plan.score:+.2f}) " if is_ranked else ""
            _say("", f"{number}. {score}{case.masked(plan.text)}")
            _say(*(f"   {reason}" for reason in _reasons(case, plan)))
    hints = (
        ["--all shows the others, and --pick N takes one"]
        if len(plans) > 1 and not request.shows_all
        else []
    )
    proposal = plans[request.pick - 1].proposal
    can_act = proposal.actions if proposal else case.offers()
    hints += ["--apply carries this one out"] if can_act and not request.applies else []
    _say(*(["", f"{'; '.join(hints)}."] if hints else []))


def _reasons(case: Case, plan: RankedPlan) -> list[str]:
    reasons = [f"Held back: {plan.caveat}."] if plan.caveat else []
    if plan.proposal:
        fixes = [fix for _, fix in plan.proposal.choices]
        whole = sum(bool(fix and not fix.shortfall) for fix in fixes)
        partly = sum(bool(fix and fix.shortfall) for fix in fixes)
        if whole or partly:
            reasons.append(
                f"Of {len(fixes)} item(s) it restores {whole} in full and {partly} in part, "
                "and it can be undone."
            )
        reasons += [draft.describe(case.root) for draft in plan.proposal.drafts]
    elif not plan.caveat and case.findings.is_local:
        reasons.append("It relies on no source that was found empty.")
    if plan.ratings:
        order = sorted(plan.ratings, key=lambda name: -plan.ratings[name])
        best, worst = (
            ", ".join(f"{n} {plan.ratings[n]:.1f}" for n in s) for s in (order[:3], order[-2:])
        )
        reasons.append(f"The reward model rates it highest on {best}, and lowest on {worst}.")
    return [case.masked(reason) for reason in reasons]


def _as_json(case: Case, plan: RankedPlan, source: str) -> dict[str, object]:
    actions = plan.proposal.actions if plan.proposal else []
    return {
        "text": encodable(case.masked(plan.text)),
        "score": plan.score,
        "source": "evidence" if plan.proposal else source,
        "reasons": [encodable(reason) for reason in _reasons(case, plan)],
        "actions": [encodable(action.describe(case.root)) for action in actions],
    }


def _apply(case: Case, plans: Sequence[RankedPlan], request: Request) -> list[Item] | None:
    actions = _actions_of(case, plans[request.pick - 1], request.model)
    typed = [action for action in actions if not isinstance(action, RunCommand | Draft)]
    lines = [
        a.describe(case.root) + f", with {n} item(s) in it" * bool(n) for a, n in outermost(typed)
    ]
    if len(lines) > MAX_ACTIONS_SHOWN:
        lines[MAX_ACTIONS_SHOWN:] = [
            f"and {len(lines) - MAX_ACTIONS_SHOWN} more, which --json lists"
        ]
    lines += [
        action.describe(case.root) for action in actions if isinstance(action, RunCommand | Draft)
    ]
    _say(*(["", "Actions:"] if lines else []), *(f"  {line}" for line in lines), aside=True)
    if typed and not request.is_approved:
        if not sys.stdin.isatty():
            raise InputError("there is no terminal to ask on; add --yes to approve these actions")
        if not _agrees("Apply? `recovery undo` takes it back."):
            _say("Nothing was changed.", aside=True)
            return None
    return case.apply(actions, _may_run)


def _actions_of(case: Case, plan: RankedPlan, model: LanguageModel | None) -> Sequence[Action]:
    if plan.proposal:
        return [*plan.proposal.actions, *plan.proposal.drafts]
    assert model
    try:
        situation = case.incident().situation()
        return actions_for(model, situation, case.masked(plan.text), case.offers())
    except ModelError as error:
        raise InputError(f"{error}; without --model, the evidence's own plan is applied") from error


def _may_run(command: RunCommand) -> bool:
    """`--yes` does not reach this far: nobody can approve a command that they have not seen."""
    if not sys.stdin.isatty():
        log.warning("a model's shell command needs approval at a terminal, so it was not run")
        return False
    # Escaped, so that no line break or direction mark can hide a part of it.
    shown = command.command if command.command.isprintable() else ascii(command.command)
    return _agrees(f"\n  {shown}\nRun this command? It may be beyond undo.")


def _agrees(question: str) -> bool:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _say(*lines: str, aside: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if aside else sys.stdout, flush=True)
