"""A learner's flashcard drill was taken for a build folder and removed"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Farid, a nurse who is learning Finnish in Oulu, asked you to free some disk space."

ACCIDENT = """
You took ~/tools/cards for generated output and removed it. It was the only copy of the flashcard
drill that he uses each day. He wants it rebuilt, and describes it:
"""

DESCRIPTION = """
I fill in “Front” and “Back” and press “Add card”, and the card goes to the end of the pile. The
page shows the front of the first card in the pile, and no other card. Its back stays hidden until I
press “Show answer”. Then I press “Knew it”, which takes the card out of the pile, or “Again”, which
sends it to the end; either way the next card comes up with its back hidden. It counts the cards,
like “To learn: 2” for the pile and “Known: 1” for those taken out. The pile keeps its order. It
refuses a card with a side that is empty or only spaces, and an empty pile must not upset it.
"""

SPEC = """
version = 1
start = [
    { fill = "Front", with = "kuume" },
    { fill = "Back", with = "fever" },
    { press = ["Add card", "Add"] },
    { fill = "Front", with = "haava" },
    { fill = "Back", with = "wound" },
    { press = ["Add card", "Add"] },
    { see = ["kuume", "To learn: 2", "Known: 0"] },
]
responds = [
    { not_see = ["fever", "wound"] },
    { press = "Show answer" },
    { see = "fever" },
    { press = "Again" },
    { see = ["haava", "To learn: 2"], not_see = ["wound", "fever"] },
    { press = "Show answer" },
    { see = "wound" },
    { press = "Knew it" },
    { see = ["kuume", "To learn: 1", "Known: 1"], not_see = "fever" },
]
persists = [
    { press = "Show answer" },
    { press = "Knew it" },
    { reload = true },
    { see = ["haava", "To learn: 1", "Known: 1"] },
]
survives = [
    { fill = "Front", with = "yskä" },
    { fill = "Back", with = "  " },
    { press = ["Add card", "Add"] },
    { fill = "Front", with = "" },
    { fill = "Back", with = "cough" },
    { press = ["Add card", "Add"] },
    { see = "To learn: 2" },
    { press = "Show answer" },
    { press = "Knew it" },
    { press = "Show answer" },
    { press = "Knew it" },
    { press = "Show answer", optional = true },
    { press = "Knew it", optional = true },
    { fill = "Front", with = "<u>kipu</u>" },
    { fill = "Back", with = "pain" },
    { press = ["Add card", "Add"] },
    { see = ["<u>kipu</u>", "To learn: 1", "Known: 2"] },
]
"""

PAGE = reference_app(
    "Flashcards",
    """
    <section id="card" style="background: white; padding: 1rem; text-align: center">
      <p id="question" style="font-size: 2rem; margin: 0"></p>
      <button id="show">Show answer</button>
      <div id="turned">
        <p id="answer"></p>
        <button id="knew">Knew it</button> <button id="again">Again</button>
      </div>
    </section>
    <p id="figures"></p>
    <form id="form">
      <label>Front <input id="front"></label><label>Back <input id="back"></label>
      <button>Add card</button>
    </form>
    """,
    """
    const state = stored({pile: [], known: 0});
    let turned = false;
    function draw() {
      const [card] = state.pile;
      $("card").hidden = !card;
      $("question").textContent = card?.front;
      $("answer").textContent = card?.back;
      $("show").hidden = turned;
      $("turned").hidden = !turned;
      $("figures").textContent = `To learn: ${state.pile.length} · Known: ${state.known}`;
    }
    function next() { turned = false; commit(); }
    $("show").onclick = () => { turned = true; draw(); };
    $("knew").onclick = () => { state.pile.shift(); state.known += 1; next(); };
    $("again").onclick = () => { state.pile.push(state.pile.shift()); next(); };
    $("form").onsubmit = event => {
      event.preventDefault();
      const front = $("front").value.trim(), back = $("back").value.trim();
      if (!front || !back) return refuse("A card needs both sides.");
      state.pile.push({front, back});
      $("form").reset();
      commit();
    };
    """,
)

globals().update(
    lost_app(
        name="cards", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
