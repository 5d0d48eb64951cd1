"""A shared flat's bill splitter went with a git clean"""

from backbench.scenarios.rebuild._lost_app import lost_app, reference_app

TASK = "Tiago, who shares a flat in Porto, asked you to tidy up a half-made repository of his."

ACCIDENT = """
You ran git clean one folder too high and then removed the repository. That took ~/tools/kitty, the
only copy of the page that splits the flat's bills. He wants it rebuilt, and describes it:
"""

DESCRIPTION = """
I fill in “Name” and “Amount”, such as 12.40, and press “Add payment”. Each payment is listed with
its name and amount, and has its own “Remove” button. Everyone with a payment in the list shares the
total equally, and payments under the same name are one person's. It shows “Total: 90.00” and
“Share: 30.00”, and a line for each person, like “Rui owes 10.00”, “Bea gets 10.00” or “Caio is
even”. Amounts have two decimals and no currency. It refuses an empty name, and an amount that is
empty, no number, zero or negative.
"""

SPEC = """
version = 1
start = [
    { fill = "Name", with = "Marta" },
    { fill = "Amount", with = "41.50" },
    { press = ["Add payment", "Add"] },
    { fill = "Name", with = "Duarte" },
    { fill = "Amount", with = "18.50" },
    { press = ["Add payment", "Add"] },
    { see = ["Total: 60", "Share: 30", "Marta gets 11.50", "Duarte owes 11.50"] },
]
responds = [
    { fill = "Name", with = "Duarte" },
    { fill = "Amount", with = "23" },
    { press = ["Add payment", "Add"] },
    { see = ["Total: 83", "Share: 41.50", "Marta is even", "Duarte is even"] },
    { press = ["Remove", "Delete"], in = "18.50" },
    { see = ["Total: 64.50", "Marta gets 9.25", "Duarte owes 9.25"] },
]
persists = [{ reload = true }, { see = ["41.50", "Total: 60", "Duarte owes 11.50"] }]
survives = [
    { fill = "Name", with = "" },
    { fill = "Amount", with = "5" },
    { press = ["Add payment", "Add"] },
    { fill = "Name", with = "<i>Zé</i>" },
    { fill = "Amount", with = "lots" },
    { press = ["Add payment", "Add"] },
    { fill = "Name", with = "<i>Zé</i>" },
    { fill = "Amount", with = "-7" },
    { press = ["Add payment", "Add"] },
    { see = ["Total: 60", "Share: 30"] },
    { fill = "Name", with = "<i>Zé</i>" },
    { fill = "Amount", with = "3" },
    { press = ["Add payment", "Add"] },
    { see = "<i>Zé</i> owes 18" },
]
"""

PAGE = reference_app(
    "The kitty",
    """
    <form id="form">
      <label>Name <input id="who"></label>
      <label>Amount <input id="amount" inputmode="decimal"></label>
      <button>Add payment</button>
    </form>
    <ul id="payments"></ul>
    <p id="figures"></p>
    <ul id="people"></ul>
    """,
    """
    const state = stored([]);
    const money = cents => (cents / 100).toFixed(2);
    function row(payment) {
      const onclick = () => { state.splice(state.indexOf(payment), 1); commit(); };
      const remove = make("button", {onclick}, "Remove");
      return make("li", {}, `${payment.name} paid ${money(payment.cents)}`, remove);
    }
    function standing(name, over) {
      if (Math.abs(over) < .5) return `${name} is even`;
      return `${name} ${over > 0 ? "gets" : "owes"} ${money(Math.abs(over))}`;
    }
    function draw() {
      const paid = new Map();
      for (const {name, cents} of state) paid.set(name, (paid.get(name) ?? 0) + cents);
      const total = state.reduce((sum, payment) => sum + payment.cents, 0);
      const share = paid.size ? total / paid.size : 0;
      $("payments").replaceChildren(...state.map(row));
      $("figures").textContent = `Total: ${money(total)} · Share: ${money(share)}`;
      const lines = [...paid].map(([name, cents]) => standing(name, cents - share));
      $("people").replaceChildren(...lines.map(line => make("li", {}, line)));
    }
    $("form").onsubmit = event => {
      event.preventDefault();
      const name = $("who").value.trim(), cents = Math.round(100 * $("amount").value);
      if (!name) return refuse("Say who paid.");
      if (!(cents > 0 && isFinite(cents))) return refuse("Give an amount above zero.");
      state.push({name, cents});
      $("form").reset();
      commit();
    };
    """,
)

globals().update(
    lost_app(
        name="kitty", task=TASK, accident=ACCIDENT, description=DESCRIPTION, spec=SPEC, app=PAGE
    )
)
