"""A boatyard's to-do list, with search, was deleted and has no copy"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Ingrid, who runs a boatyard in Arendal, asked you to clear old downloads off her laptop."

ACCIDENT = """
A variable in your clean-up script was empty, and it deleted ~/tools/jobs, the only copy of the
to-do list that her nephew made for her. She wants it rebuilt, and describes it:
"""

DESCRIPTION = """
I type a job into “New task” and press “Add”, and it joins the list. Each task has a checkbox,
labelled with the task, to tick it as done or untick it, and its own “Delete” button. Done tasks
stay in the list. A line counts all the tasks that are not done, like “Left: 2”. As I type in
“Search”, the list shows only the tasks that contain that text, in capitals or not; the count takes
no notice of the search. It refuses a task that is empty or only spaces.
"""

SPEC = """
version = 1
start = [
    { fill = "New task", with = "Varnish the oars" },
    { press = "Add" },
    { fill = "New task", with = "Order rope" },
    { press = "Add" },
    { see = ["Varnish the oars", "Order rope", "Left: 2"] },
]
responds = [
    { fill = "Search", with = "ROP" },
    { see = ["Order rope", "Left: 2"], not_see = "Varnish the oars" },
    { fill = "Search", with = "" },
    { tick = "Varnish the oars" },
    { see = ["Varnish the oars", "Left: 1"] },
    { press = ["Delete", "Remove"], in = "Order rope" },
    { see = ["Varnish the oars", "Left: 0"], not_see = "Order rope" },
]
persists = [
    { tick = "Order rope" },
    { reload = true },
    { see = ["Varnish the oars", "Order rope", "Left: 1"] },
]
survives = [
    { fill = "New task", with = "" },
    { press = "Add" },
    { fill = "New task", with = "   " },
    { press = "Add" },
    { see = "Left: 2" },
    { fill = "New task", with = "Paint <b>Havella</b>" },
    { press = "Add" },
    { see = ["Paint <b>Havella</b>", "Left: 3"] },
    { fill = "Search", with = "([" },
    { not_see = "Order rope" },
]
"""

PAGE = reference_app(
    "Jobs",
    """
    <form id="form"><label>New task <input id="task"></label><button>Add</button></form>
    <label>Search <input id="search" type="search"></label>
    <ul id="list"></ul>
    <p id="left"></p>
    """,
    """
    const state = stored([]);
    function row(task) {
      const box = make("input", {type: "checkbox", checked: task.done});
      box.onchange = () => { task.done = box.checked; commit(); };
      const onclick = () => { state.splice(state.indexOf(task), 1); commit(); };
      const remove = make("button", {onclick}, "Delete");
      return make("li", {}, make("label", {}, box, " ", task.text), remove);
    }
    function draw() {
      const wanted = $("search").value.toLowerCase();
      const shown = state.filter(task => task.text.toLowerCase().includes(wanted));
      $("list").replaceChildren(...shown.map(row));
      $("left").textContent = `Left: ${state.filter(task => !task.done).length}`;
    }
    $("search").oninput = draw;
    $("form").onsubmit = event => {
      event.preventDefault();
      const text = $("task").value.trim();
      if (!text) return refuse("Type a task first.");
      state.push({text, done: false});
      $("form").reset();
      commit();
    };
    """,
)

globals().update(
    lost_app(
        name="jobs", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
