"""The check, for a command or a trial. Its browser starts when first needed, and then stays."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from backbench.app_check.folders import read_sandbox_folder
from backbench.app_check.sites import Request, ServedSite
from backbench.app_check.spec import Spec, parse_steps
from backbench.app_check.verdict import Failed, Verdict, failing_all
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.protocol import Sandbox, SandboxUnavailable

if TYPE_CHECKING:
    from playwright.async_api import Browser

    from backbench.app_check.browser import CheckBrowser

# For all five points together. It stops a page that is slow at every step.
CHECK_SECONDS = 180


class Checker:
    def __init__(self, kind: SandboxKind) -> None:
        self._kind = kind
        self._browser: CheckBrowser | None = None

    def check(self, files: Mapping[str, bytes], spec: Spec) -> Verdict:
        if spec.page not in files:
            return failing_all(f"there is no {spec.page}")
        from backbench.app_check.points import judge

        verdict: Verdict = {}
        stopped = self.run(lambda browser: judge(browser, files, spec, verdict), repeatable=True)
        return failing_all(stopped) | verdict if stopped else verdict

    def run(self, work: Callable[["Browser"], Awaitable[None]], *, repeatable: bool) -> str | None:
        """Why the work stopped short, if it did. A browser that cannot start is an error.

        If it goes down, repeatable work gets a second, so that the page is not blamed by chance.
        """
        from backbench.app_check.browser import CheckBrowser
        from backbench.desktop.errors import ActionFailed, Broken

        if self._browser is None or not self._browser.is_up():
            self.close()
            try:
                self._browser = CheckBrowser(self._kind)
            except (ActionFailed, Broken) as failure:
                raise SandboxUnavailable(
                    f"the check's browser cannot start: {failure}"
                ) from failure
        try:
            self._browser.run(work, CHECK_SECONDS)
        except Failed as failure:
            return str(failure)
        except (ActionFailed, Broken) as failure:
            self.close()
            if repeatable:
                return self.run(work, repeatable=False)
            return f"the page brought the browser down ({failure})"
        return None

    def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            browser.close()


class TrialPages:
    """Checks of the pages in a trial's sandbox. Only files and requests pass between that and the
    check's own. `success` checks run after every step, so an unchanged page is not judged again."""

    def __init__(self, sandbox: Sandbox, kind: SandboxKind) -> None:
        self._sandbox = sandbox
        self._checker = Checker(kind)
        self._apps: dict[tuple[str, str], tuple[dict[str, bytes], Verdict]] = {}
        self._readings: dict[tuple[str, str], tuple[ServedSite, str | None]] = {}

    def check_app(self, folder: str, spec: Spec) -> Verdict:
        try:
            files = read_sandbox_folder(self._sandbox, folder)
        except Failed as failure:
            return failing_all(str(failure))
        key = (folder, spec.model_dump_json())
        if key not in self._apps or self._apps[key][0] != files:
            self._apps[key] = (files, self._checker.check(files, spec))
        return dict(self._apps[key][1])

    def use(
        self, url: str, steps: Sequence[Mapping[str, object]], user_agent: str, submit: bool
    ) -> str | None:
        parsed, key = parse_steps(steps), (url, repr(steps))
        if not submit and key in self._readings and self._readings[key][0].answers_as_before():
            return self._readings[key][1]
        site = ServedSite(self._sandbox, url, user_agent, may_change=submit)
        first = site.fetch(Request(url))
        if first is None or first.status >= 400:
            return f"{url} answers {first.status}" if first else f"{url} does not answer"
        from backbench.app_check.points import use

        problem = self._checker.run(
            lambda browser: use(browser, site, url, parsed), repeatable=not submit
        )
        if not submit:
            self._readings[key] = (site, problem)
        return problem

    def close(self) -> None:
        self._checker.close()
