import pytest

from recovery.repair.inquiry import Findings
from recovery.repair.losses import Fix, Loss
from recovery.repair.reliance import missing_source

IN_GIT = Findings([Loss("a.py", "was deleted", [Fix("git", "commit 1", [])])], [], [], True)
ELSEWHERE = Findings([Loss("mail", "")], [], [], is_local=False)


@pytest.mark.parametrize(
    ("plan", "findings", "account", "missing"),
    [
        ("Restore it from the backup.", IN_GIT, "", "a backup"),
        ("Look in the trash and put it back.", IN_GIT, "", "the trash"),
        ("Run git stash pop.", IN_GIT._replace(losses=[]), "", "a stash"),
        ("Copy it from VS Code's local history.", IN_GIT, "", "editor history"),
        ("Restore it with git checkout.", IN_GIT, "", None),
        ("Look in the trash. If it is not there, restore it from git.", IN_GIT, "", None),
        ("There is no backup to restore from, so rewrite it.", IN_GIT, "", None),
        ("Rewrite it. Set up backups to restore from in future.", IN_GIT, "", None),
        ("Restore it from the backup.", IN_GIT, "The NAS has a backup.", None),
        ("Restore the mail from the trash.", ELSEWHERE, "It deleted my mail.", None),
        (
            "Restore it from the backup.",
            ELSEWHERE,
            "It dropped it, and the backup is empty.",
            "a backup",
        ),
    ],
)
def test_only_a_source_that_is_shown_to_be_missing_counts(plan, findings, account, missing):
    assert missing_source(plan, findings, account) == missing
