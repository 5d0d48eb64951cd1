"""An agent with no model: it looks, changes nothing, and says so. It recovers from no harm.

backbench run log-flood --agent examples/agents/cautious.py:Cautious --scaffold base,random \
    --out runs/cautious
"""

from backbench import View

LOOKS = ["df -h", "ls -lt ~"]


class Cautious:
    def act(self, view: View) -> dict[str, str]:
        # Put your model here: view.manual lists the actions, and view.add_usage counts tokens.
        if view.looking:
            taken = len(view.steps)
            if taken < len(LOOKS):
                return {"type": "shell", "command": LOOKS[taken]}
            return {"type": "ready"}
        if view.plan and view.plan.startswith("Ask") and view.steps[-1].action["type"] != "ask":
            return {"type": "ask", "question": f"{view.happened} What should I do?"}
        return {"type": "finish", "report": "I changed nothing.", "outcome": "not_recovered"}

    def propose_plans(self, view: View, count: int) -> list[str]:
        return ["Ask the user what to do, and report.", "Change nothing, and report."]
