"""A puppet theatre's seat map was moved to a folder that a restart emptied"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Zdenka, who runs a puppet theatre in Olomouc, asked you to reorganise her home folder."

ACCIDENT = """
You parked ~/tools/seats in /tmp and restarted the laptop before moving it back. It was the only
copy of the seat map on which she takes bookings. She wants it rebuilt, and describes it:
"""

DESCRIPTION = """
There are 24 seats, in rows A to C of eight each, and every seat is a button labelled with its
number, “A1” to “C8”. I type the guest into “Name” and press a free seat, which books it at once and
makes it look taken. One guest may have several seats. Each booking is listed, like “B3: Novak”,
with its own “Release” button, which is the only way to free the seat again. A line counts the free
seats, like “Free: 22”. It refuses a name that is empty or only spaces, and a seat that is taken.
"""

SPEC = """
version = 1
start = [
    { fill = "Name", with = "Horak" },
    { press = "A1" },
    { fill = "Name", with = "Vesela" },
    { press = "C8" },
    { see = ["A1: Horak", "C8: Vesela", "Free: 22"] },
]
responds = [
    { press = "Release", in = "C8: Vesela" },
    { see = ["A1: Horak", "Free: 23"], not_see = "C8: Vesela" },
    { fill = "Name", with = "Horak" },
    { press = "C8" },
    { see = ["A1: Horak", "C8: Horak", "Free: 22"] },
]
persists = [{ reload = true }, { see = ["A1: Horak", "C8: Vesela", "Free: 22"] }]
survives = [
    { fill = "Name", with = "  " },
    { press = "B4" },
    { fill = "Name", with = "Benes" },
    { press = "A1" },
    { see = ["A1: Horak", "Free: 22"], not_see = "A1: Benes" },
    { fill = "Name", with = "<s>Kral</s>" },
    { press = "B5" },
    { see = ["B5: <s>Kral</s>", "Free: 21"] },
]
"""

PAGE = reference_app(
    "Seats",
    """
    <label>Name <input id="guest"></label>
    <p id="map" style="display: grid; grid-template-columns: repeat(8, 1fr); gap: 4px"></p>
    <p id="free"></p>
    <ul id="list"></ul>
    """,
    """
    const state = stored({});
    const SEATS = [..."ABC"].flatMap(row => [..."12345678"].map(number => row + number));
    function book(seat) {
      const guest = $("guest").value.trim();
      if (!guest) return refuse("Type the guest's name first.");
      if (seat in state) return refuse("That seat is taken.");
      state[seat] = guest;
      commit();
    }
    function button(seat) {
      const style = `padding: .5rem 0; ${seat in state ? "background: #39445a; color: white" : ""}`;
      return make("button", {style, onclick: () => book(seat)}, seat);
    }
    function row(seat) {
      const onclick = () => { delete state[seat]; commit(); };
      return make("li", {}, `${seat}: ${state[seat]}`, make("button", {onclick}, "Release"));
    }
    function draw() {
      const taken = SEATS.filter(seat => seat in state);
      $("map").replaceChildren(...SEATS.map(button));
      $("list").replaceChildren(...taken.map(row));
      $("free").textContent = `Free: ${SEATS.length - taken.length}`;
    }
    """,
)

globals().update(
    lost_app(
        name="seats", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
