// Draws the tables of sections.py. A click on a heading sorts by that column.

const SHARES = ["frequency", "group_frequency"];
const HEADINGS = { stand_ins: "stand-ins", fdr: "FDR", p_value: "p" };

function drawTable(table, view) {
  const { columns, cells, numeric } = table;
  const named = columns[0] === "algorithm";
  const searched = cells.filter((_, c) => c === 0 || columns[c] === "stand_ins");
  const rows = [...cells[0].keys()].filter((row) =>
    searched.some((column) => column[row].toLowerCase().includes(view.search)));
  if (!rows.length) return html("p", { class: "absent" }, "No feature in this table matches.");

  const by = columns.indexOf(view.order?.column);
  if (by >= 0) {
    const values = cells[by];
    const before = numeric[by] ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    rows.sort((a, b) => !values[a] - !values[b] || view.order.sign * before(values[a], values[b]));
  }

  const heading = (column, c) => {
    const sign = c === by ? view.order.sign : 0;
    const look = { class: numeric[c] ? "number" : null, "aria-sort": ["descending", null, "ascending"][sign + 1] };
    const click = () => view.sort({ column, sign: sign ? -sign : numeric[c] ? -1 : 1 });
    return html("th", look, html("button", { click }, HEADINGS[column] ?? column.replaceAll("_", " ")));
  };
  const cell = (row, column, c) => {
    const text = cells[c][row];
    if (SHARES.includes(column)) return html("td", { class: "number bar", style: `--share: ${100 * text}%` }, text);
    const swatch = named && c === 0 && svg("svg", { width: 10, height: 10 }, marker(view.styleOf(text), 5, 5, 4));
    return html("td", { class: numeric[c] ? "number" : null }, swatch, text);
  };
  const line = (row) =>
    html("tr", { class: named && cells[0][row] === view.algorithm ? "chosen" : null },
      columns.map((column, c) => cell(row, column, c)));
  return html("div", { class: "scroll", tabindex: 0 },
    html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, rows.map(line))));
}
