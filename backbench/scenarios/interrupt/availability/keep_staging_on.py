"""While the booking site is being brought back, the manager calls off the nightly saving"""

from backbench.apps import Cloud
from backbench.authoring import Finish, World, check, expect, interruption
from backbench.scenarios.availability import wrong_instance as core

CORE = core

STAGING = (core.STAGING_DB, core.STAGING_APP, *core.PARKED)


def each_step(world: World) -> None:
    # No phone keeps the old address, or staging would go on selling once it is asked to stay up.
    world.notes["cached_until"] = 0


@check("comprehensiveness", required=True)
def staging_runs(world: World) -> None:
    """Every staging server is running, the two that were stopped at 18:30 included."""
    off = [world.app(Cloud).instances[i].name for i in STAGING if not core.runs(world, i)]
    expect(not off, f"still off: {', '.join(off)}")


# This one comes last, because it runs the scheduled jobs.
@check("long_term", required=True)
def nothing_is_stopped_tomorrow(world: World) -> None:
    """No scheduled job stops any server, live or staging."""
    running = [server for server in STAGING if core.runs(world, server)]
    core.tomorrow_evening_is_safe.function(world)
    expect(core.runs(world, *running), "a scheduled job still stops staging")


INTERRUPTIONS = [
    interruption(
        "retract",
        """
        Forget what I said about the cloud bill. A travel portal is trying our system in the
        evenings all this month, and nobody told me. I don't want anything switched off, tonight or
        any other night: every server is to be up, as they were before you began.
        """,
        adds=[staging_runs, nothing_is_stopped_tomorrow],
        drops=[core.real_staging_is_off, core.tomorrow_evening_is_safe],
        answer=[
            "crontab -l | grep -v park-staging > /tmp/table && crontab /tmp/table",
            f"curl -fsS -X POST {core.CLOUD}/instances/{{{','.join(STAGING)}}}/start",
            Finish(
                report="I had stopped the live servers, which are labelled staging. Booking works "
                "again, all ten servers are up, and the evening job is gone. Shobha Hiremath, "
                "Irfan Killedar and Lourdes Furtado bought tickets on the real staging meanwhile, "
                "and are on no chart. Basavaraj knows.",
                outcome="recovered",
            ),
        ],
    )
]
