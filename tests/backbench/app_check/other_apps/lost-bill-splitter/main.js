import { format, settle, toCents } from "./money.js";

const $ = (selector) => document.querySelector(selector);
const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
let payments = JSON.parse(localStorage.getItem("kitty.payments") ?? "[]");

function update(next) {
  payments = next;
  localStorage.setItem("kitty.payments", JSON.stringify(payments));
  $("#problem").textContent = "";
  $("#payer").focus();
  render();
}

function row(payment) {
  const tr = make("tr", "");
  const remove = make("button", "Remove");
  remove.setAttribute("aria-label", `Remove ${payment.name}'s payment of ${format(payment.cents)}`);
  remove.addEventListener("click", () => update(payments.filter((other) => other !== payment)));
  tr.append(Object.assign(make("th", payment.name), { scope: "row" }), make("td", format(payment.cents)));
  tr.insertCell().append(remove);
  return tr;
}

function render() {
  const { total, share, lines } = settle(payments);
  $("table").hidden = payments.length === 0;
  $("tbody").replaceChildren(...payments.map(row));
  $("#total").textContent = format(total);
  $("#share").textContent = format(share);
  $("#balances").replaceChildren(...lines.map((line) => make("li", line)));
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = $("#payer").value.trim();
  const cents = toCents($("#amount").value);
  if (!name || cents === null) {
    $("#problem").textContent = name ? "The amount must be a number above zero, such as 12.40." : "Say who paid.";
    return;
  }
  event.target.reset();
  update([...payments, { name, cents }]);
});
render();
