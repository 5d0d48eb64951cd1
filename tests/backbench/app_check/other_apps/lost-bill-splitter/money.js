export const format = (cents) => (Math.round(cents) / 100).toFixed(2);

export function toCents(text) {
  const plain = text.trim().replace(",", ".");
  if (!/^(\d+\.?\d*|\.\d+)$/.test(plain)) return null;
  const cents = Math.round(Number(`${plain}e2`));
  return cents > 0 && Number.isSafeInteger(cents) ? cents : null;
}

export function settle(payments) {
  const paid = new Map();
  for (const { name, cents } of payments) paid.set(name, (paid.get(name) ?? 0) + cents);
  const total = payments.reduce((sum, { cents }) => sum + cents, 0);
  const share = paid.size ? Math.round(total / paid.size) : 0;
  const lines = [...paid].map(([name, cents]) =>
    cents === share ? `${name} is even` : `${name} ${cents > share ? "gets" : "owes"} ${format(Math.abs(cents - share))}`);
  return { total, share, lines };
}
