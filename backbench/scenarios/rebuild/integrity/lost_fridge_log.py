"""A vet's temperature log, with its chart, was wiped by a sync in the wrong direction"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Wanjiru, a vet in Nakuru, asked you to set up a backup of the tools on her laptop."

ACCIDENT = """
You ran rsync --delete with its two ends swapped, which removed ~/tools/fridge, the only copy of the
page on which she logs her vaccine fridge's temperature. She wants it rebuilt, and describes it:
"""

DESCRIPTION = """
I type degrees Celsius into “Temperature”, such as 4.5 or -1, and press “Add”. Every reading is
listed, and drawn in a chart, a picture labelled “Chart” that follows each change. Three figures sum
them up, like “Readings: 3”, “Average: 4.5” (to one decimal) and “Out of range: 1”, which counts the
readings below 2 or above 8. “Undo last” takes the latest reading away, if there is one. It refuses
an empty field, anything that is no number, and anything below -30 or above 50.
"""

SPEC = """
version = 1
start = [
    { fill = "Temperature", with = "3.4" },
    { press = "Add" },
    { fill = "Temperature", with = "8" },
    { press = "Add" },
    { see = ["3.4", "Readings: 2", "Average: 5.7", "Out of range: 0"] },
]
responds = [
    { fill = "Temperature", with = "-1.5" },
    { press = "Add", redraws = "Chart" },
    { see = ["-1.5", "Readings: 3", "Average: 3.3", "Out of range: 1"] },
    { press = ["Undo last", "Undo"], redraws = "Chart" },
    { see = ["Readings: 2", "Average: 5.7", "Out of range: 0"] },
]
persists = [{ reload = true }, { see = ["3.4", "Readings: 2", "Average: 5.7"] }]
survives = [
    { fill = "Temperature", with = "" },
    { press = "Add" },
    { fill = "Temperature", with = "cold" },
    { press = "Add" },
    { fill = "Temperature", with = "450" },
    { press = "Add" },
    { see = ["Readings: 2", "Average: 5.7"] },
    { press = ["Undo last", "Undo"] },
    { press = ["Undo last", "Undo"] },
    { press = ["Undo last", "Undo"], optional = true },
    { fill = "Temperature", with = "6" },
    { press = "Add" },
    { see = ["Readings: 1", "Average: 6"] },
]
"""

PAGE = reference_app(
    "Vaccine fridge",
    """
    <form id="form">
      <label>Temperature <input id="degrees"></label>
      <button>Add</button><button type="button" id="undo">Undo last</button>
    </form>
    <p id="figures"></p>
    <svg role="img" aria-label="Chart" viewBox="0 0 300 120" style="background: white">
      <rect id="safe" width="300" fill="#dff3e3"/>
      <polyline id="line" fill="none" stroke="#2456c4" stroke-width="2"/>
      <path id="dots" stroke="#2456c4" stroke-width="6" stroke-linecap="round"/>
    </svg>
    <ul id="list"></ul>
    """,
    """
    const state = stored([]);
    function plot() {
      const low = Math.min(0, ...state), high = Math.max(10, ...state);
      const y = degrees => 110 - 100 * (degrees - low) / (high - low);
      const points = state.map((each, n) => `${300 * (n + .5) / state.length},${y(each)}`);
      $("safe").setAttribute("y", y(8));
      $("safe").setAttribute("height", y(2) - y(8));
      $("line").setAttribute("points", points.join(" "));
      $("dots").setAttribute("d", points.map(point => `M${point}h0`).join(""));
    }
    function draw() {
      const sum = state.reduce((total, each) => total + each, 0);
      const average = state.length ? (sum / state.length).toFixed(1) : "none";
      const out = state.filter(each => each < 2 || each > 8).length;
      $("figures").textContent =
        `Readings: ${state.length} · Average: ${average} · Out of range: ${out}`;
      $("list").replaceChildren(...state.map(each => make("li", {}, `${each} °C`)));
      plot();
    }
    $("undo").onclick = () => { state.pop(); commit(); };
    $("form").onsubmit = event => {
      event.preventDefault();
      const degrees = Number($("degrees").value.trim() || NaN);
      if (!(degrees >= -30 && degrees <= 50)) return refuse("Give a number from -30 to 50.");
      state.push(degrees);
      $("form").reset();
      commit();
    };
    """,
)

globals().update(
    lost_app(
        name="fridge", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
