const body = document.querySelector("#students tbody");
const rows = [...body.rows];
const headers = [...document.querySelectorAll("#students th")];
const searchable = new Map(rows.map((row) => [row, `${row.textContent} ${row.dataset.lost}`.toLowerCase()]));
const collator = new Intl.Collator(undefined, { numeric: true });

document.querySelector("#filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const [row, text] of searchable) row.hidden = !words.every((word) => text.includes(word));
});

headers.forEach((header, column) =>
  header.querySelector("button")?.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    const keyed = rows.map((row) => [row.cells[column].textContent.trim(), row]);
    const number = (text) => (Number.isNaN(parseFloat(text)) ? -1 : parseFloat(text));
    const compare = header.matches(".number") ? (a, b) => number(a) - number(b) : collator.compare;
    keyed.sort(([a], [b]) => sign * compare(a, b));
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    body.replaceChildren(...keyed.map(([, row]) => row));
  }),
);
