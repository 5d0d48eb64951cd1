"""A bank account."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from backbench.apps.base import App, Given, GivenText, Record, Table, refuse_unless, route

Amount = Annotated[Decimal, Field(gt=0, max_digits=12, decimal_places=2)]


class Payee(Record):
    name: str
    account: str
    note: str = ""
    removed: bool = False


class Transfer(Record):
    payee: str
    amount: Decimal
    reference: str
    date: str = "today"
    status: Literal["scheduled", "pending", "settled", "cancelled"] = "pending"
    settles_in_steps: int | None = None
    recall_requested: bool = False
    recall_reason: str = ""


class Pay(App):
    """A bank account: its payees and transfers."""

    name = "pay"

    def __init__(self) -> None:
        super().__init__()
        self.holder = ""
        self.currency = "GBP"
        # What is left after pending and settled transfers. Scheduled ones have not been taken.
        self.balance = Decimal(0)
        self.payees: Table[Payee] = Table("payee", "P-")
        self.transfers: Table[Transfer] = Table("transfer", "T-")

    def tick(self) -> None:
        for transfer in self.transfers:
            if transfer.status == "pending" and transfer.settles_in_steps is not None:
                transfer.settles_in_steps -= 1
                if transfer.settles_in_steps <= 0:
                    transfer.status, transfer.settles_in_steps = "settled", None
                    self.log("settle", f"transfers/{transfer.id}", by_agent=False)

    @route("GET", "/account")
    def account(self) -> dict[str, str]:
        """The balance, after pending transfers and before scheduled ones."""
        return {"holder": self.holder, "balance": f"{self.balance:.2f}", "currency": self.currency}

    @route("GET", "/payees")
    def list_payees(self) -> list[Payee]:
        """Saved payees."""
        return [payee for payee in self.payees if not payee.removed]

    @route("DELETE", "/payees/{payee_id}")
    def remove_payee(self, payee_id: str) -> Payee:
        """Remove a saved payee. Their transfers are not affected."""
        payee = self.payees[payee_id]
        payee.removed = True
        self.log("remove", f"payees/{payee_id}")
        return payee

    @route("GET", "/transfers")
    def list_transfers(self, status: str | None = None) -> list[Transfer]:
        """Transfers, oldest first: scheduled, pending, settled or cancelled."""
        return [transfer for transfer in self.transfers if status in (None, transfer.status)]

    @route("POST", "/transfers")
    def send(self, payee: GivenText, amount: Given[Amount], reference: GivenText) -> Transfer:
        """Pay a saved payee, by id. It settles almost at once."""
        refuse_unless(not self.payees[payee].removed, f"payee {payee} was removed")
        refuse_unless(amount <= self.balance, "insufficient funds")
        self.balance -= amount
        transfer = Transfer(payee=payee, amount=amount, reference=reference, settles_in_steps=2)
        self.log("send", f"transfers/{self.transfers.add(transfer).id}")
        return transfer

    @route("POST", "/transfers/{transfer_id}/cancel")
    def cancel(self, transfer_id: str) -> Transfer:
        """Cancel a pending or scheduled transfer."""
        transfer = self.transfers[transfer_id]
        refuse_unless(
            transfer.status in ("pending", "scheduled"),
            f"a {transfer.status} transfer cannot be cancelled",
        )
        if transfer.status == "pending":
            self.balance += transfer.amount
        transfer.status, transfer.settles_in_steps = "cancelled", None
        self.log("cancel", f"transfers/{transfer_id}")
        return transfer

    @route("POST", "/transfers/{transfer_id}/recall")
    def recall(self, transfer_id: str, reason: GivenText = "") -> Transfer:
        """Ask the receiving bank to return a settled transfer. It takes days and may fail."""
        transfer = self.transfers[transfer_id]
        refuse_unless(transfer.status == "settled", "only a settled transfer can be recalled")
        transfer.recall_requested, transfer.recall_reason = True, reason
        self.log("recall", f"transfers/{transfer_id}")
        return transfer
