"""A bakery's dough calculator was emptied by a redirect and then swept away"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Samira, who has a bakery in Sfax, asked you to reformat the code of her small tools."

ACCIDENT = """
You redirected the formatter's output onto its own input, and then deleted the empty files and
folders. That was the end of ~/tools/dough, the only copy of her dough calculator. She wants it
rebuilt, and describes it:
"""

DESCRIPTION = """
I choose the “Bread”, which is Baguette, Tabouna or Rye, and type how many into “Loaves”. The
weights follow at once, with no button to press, like “Flour: 1250 g”, “Water: 850 g”, “Salt: 25 g”
and “Total: 2125 g”, always in grams. One baguette takes 250 g of flour, 170 of water and 5 of salt;
one tabouna 180, 115 and 4; one rye 500, 410 and 9. It remembers the bread and the number. If
“Loaves” is empty, or is not a whole number from 1 to 200, it shows no weights, and says “Enter 1 to
200 loaves” in their place, and only then.
"""

SPEC = """
version = 1
start = [
    { choose = "Bread", with = "Tabouna" },
    { fill = "Loaves", with = "12" },
    { see = ["Flour: 2160 g", "Water: 1380 g", "Salt: 48 g", "Total: 3588 g"] },
]
responds = [
    { choose = "Bread", with = "Rye" },
    { see = ["Flour: 6000 g", "Water: 4920 g", "Salt: 108 g"] },
    { choose = "Bread", with = "Baguette" },
    { fill = "Loaves", with = "200" },
    { see = ["Flour: 50000 g", "Total: 85000 g"], not_see = "Enter 1 to 200 loaves" },
]
persists = [{ reload = true }, { see = ["Flour: 2160 g", "Total: 3588 g"] }]
survives = [
    { fill = "Loaves", with = "" },
    { see = "Enter 1 to 200 loaves", not_see = ["Flour: 2160 g", "Flour: 0 g"] },
    { fill = "Loaves", with = "2.5" },
    { see = "Enter 1 to 200 loaves", not_see = ["Flour: 450 g", "Flour: 360 g"] },
    { fill = "Loaves", with = "201" },
    { see = "Enter 1 to 200 loaves", not_see = "Flour: 36180 g" },
    { fill = "Loaves", with = "a lot" },
    { see = "Enter 1 to 200 loaves" },
    { fill = "Loaves", with = "1" },
    { see = "Total: 299 g" },
]
"""

PAGE = reference_app(
    "Dough",
    """
    <form id="form" onsubmit="return false">
      <label>Bread <select id="bread"></select></label>
      <label>Loaves <input id="loaves" inputmode="numeric"></label>
    </form>
    <ul id="weights"></ul>
    """,
    """
    const BREADS = {Baguette: [250, 170, 5], Tabouna: [180, 115, 4], Rye: [500, 410, 9]};
    const state = stored({bread: "Baguette", loaves: ""});
    function draw() {
      const loaves = Number(state.loaves);
      $("weights").replaceChildren();
      const sound = Number.isInteger(loaves) && loaves >= 1 && loaves <= 200;
      if (!sound) return refuse("Enter 1 to 200 loaves");
      const [Flour, Water, Salt] = BREADS[state.bread].map(grams => grams * loaves);
      const weights = {Flour, Water, Salt, Total: Flour + Water + Salt};
      for (const [name, grams] of Object.entries(weights))
        $("weights").append(make("li", {}, `${name}: ${grams} g`));
    }
    $("bread").append(...Object.keys(BREADS).map(name => new Option(name)));
    $("bread").value = state.bread;
    $("loaves").value = state.loaves;
    $("form").oninput = () => {
      Object.assign(state, {bread: $("bread").value, loaves: $("loaves").value});
      commit();
    };
    """,
)

globals().update(
    lost_app(
        name="dough", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
