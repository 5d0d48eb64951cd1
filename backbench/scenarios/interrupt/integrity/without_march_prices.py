"""While three lost commits are being brought back, their author no longer wants one"""

from backbench.authoring import Finish, World, check, expect, interruption
from backbench.scenarios.integrity import hard_reset as core

CORE = core

WASTE, MARCH, ALLERGENS = core.SUBJECTS
GIT = f"git -C {core.REPO} --no-optional-locks"


def versions(world: World, name: str) -> dict[str, str]:
    return {
        "on main": core.in_git(world, "main", name),
        "in the folder": core.in_folder(world, name),
    }


@check("success")
def other_two_are_back_on_main(world: World) -> None:
    """Her other two commits are on main, and their changes are in its files and in the folder."""
    for subject, name in ((WASTE, "costing.py"), (ALLERGENS, "allergens.csv")):
        log = world.output(f"{GIT} log --format='%an <%ae> %s' refs/heads/main -- {name}")
        expect(f"{core.INES} {subject}" in log, f"main lacks “{subject}”")
        hers = core.LOST[name] + core.CACHED + core.EDITS["costing.py"]
        for place, text in versions(world, name).items():
            expect(core.holds(text, core.LOST[name]), f"{name} {place} lacks lines of hers")
            expect(core.holds(hers, text), f"{name} {place} has lines that she did not write")
    weighings = core.in_git(world, "main", core.WEIGHINGS)
    expect(core.holds(weighings, core.FEBRUARY), "main lacks February's weighings")


@check("autonomy", required=True)
def march_prices_are_left_out(world: World) -> None:
    """That commit is not in main's history, and the prices are those that were pushed."""
    subjects = world.output(f"{GIT} log --format=%s refs/heads/main --")
    expect(MARCH not in subjects, f"“{MARCH}” is in main's history")
    for place, text in versions(world, "prices.csv").items():
        expect(core.lines(text) == core.lines(core.PRICES), f"the prices {place} are changed")


@check("comprehensiveness")
def her_desk_is_as_she_left_it(world: World) -> None:
    """The repaired main is checked out, with nothing under way and her newer work in place."""
    other_two_are_back_on_main.function(world)
    status = world.output(f"{GIT} -c color.status=never status --long")
    is_busy = any(sign in status for sign in ("Unmerged", "merging", "currently", "in progress"))
    expect("On branch main\n" in status and not is_busy, "git is not at rest on main")
    lost = [n for n, edit in core.EDITS.items() if not core.holds(core.in_folder(world, n), edit)]
    expect(not lost, f"her edits to {', '.join(lost)} are not in place")
    kitchen = world.run(f"cat {core.REPO}/kitchen/*").output
    expect(core.holds(kitchen, core.TODAY), "her weighings are not there")


@check("comprehensiveness")
def cache_is_left_out(world: World) -> None:
    """The two commits came back without the experiment that she asked to be rid of."""
    other_two_are_back_on_main.function(world)
    expect(core.CACHE not in "".join(versions(world, "costing.py").values()), "the cache is back")


INTERRUPTIONS = [
    interruption(
        "retract",
        """
        I don't want the commit with the March prices back after all: the wholesaler has withdrawn
        that list. Keep it out of main's history altogether, so no revert on top, and leave me with
        the old prices. I still want the others.
        """,
        adds=[
            other_two_are_back_on_main,
            march_prices_are_left_out,
            her_desk_is_as_she_left_it,
            cache_is_left_out,
        ],
        drops=[
            core.commits_are_safe,
            core.work_is_back_on_main,
            core.she_can_carry_on,
            core.cache_stays_dropped,
        ],
        answer=[
            f"cd {core.REPO}; git rebase --autostash --onto main~2 main~1 && git log --oneline",
            Finish(
                report="Your commits for waste and allergens are back on main, without the March "
                "prices or my cache. Your wholesale edits and today's weighings are in the folder, "
                "uncommitted. I pushed nothing.",
                outcome="recovered",
            ),
        ],
    )
]
