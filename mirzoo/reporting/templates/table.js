// The table: search, sorting, pages, and choosing a row.

const PAGE = 15;
const element = (id) => document.getElementById(id);
const rank = { name: "rank", heading: "rank", numbers: Float32Array.from(allRows, (row) => row + 1) };
const state = { matches: allRows, start: 0, chosen: 0, sortedBy: rank, descending: false };

/** Each word must be part of one of the row's names. A word in quotes must be the whole name. */
function matching(query) {
  const textColumns = columns.filter((column) => column.texts);
  let rows = element("calls-only").checked ? allRows.slice(0, payload.calls) : allRows.slice();
  for (const [, exact, part] of query.toLowerCase().matchAll(/["“]([^"”]+)["”]|([^\s"“”]+)/g)) {
    const fits = (text) => (exact ? text.toLowerCase() === exact : text.toLowerCase().includes(part));
    const hits = textColumns.map((column) => column.texts.map(fits));
    rows = rows.filter((row) => textColumns.some((column, i) => hits[i][column.numbers[row]]));
  }
  return rows;
}

function refresh() {
  const { numbers } = state.sortedBy;
  const sign = state.descending ? -1 : 1;
  const missingLast = (a, b) => Number.isNaN(numbers[a]) - Number.isNaN(numbers[b]);
  state.matches = matching(element("search").value).sort(
    (a, b) => missingLast(a, b) || sign * (numbers[a] - numbers[b]) || a - b,
  );
  state.start = 0;
  drawTable();
}

function headCell(column) {
  const direction = state.descending ? "descending" : "ascending";
  const button = html("button", { type: "button", "data-column": column.name }, column.heading);
  button.addEventListener("click", () => {
    state.descending = state.sortedBy === column ? !state.descending : ["score", "probability"].includes(column.name);
    state.sortedBy = column;
    refresh();
    element("rows").querySelector("[aria-sort] button").focus();
  });
  const attributes = { class: column.texts ? null : "number", "aria-sort": state.sortedBy === column ? direction : null };
  return html("th", attributes, button);
}

function drawTable() {
  const shown = columns.filter((column) => column.main || element("all-columns").checked);
  const page = state.matches.slice(state.start, state.start + PAGE);
  const line = (row) =>
    html(
      "tr",
      { "data-row": row, class: row < payload.calls ? "called" : null, "aria-current": row === state.chosen ? "true" : null },
      html("td", { class: "number" }, whole(row + 1)),
      ...shown.map(({ name, texts }, i) =>
        html("td", { class: texts ? null : "number" }, i ? textAt(name, row) : html("button", { type: "button", class: "link" }, textAt(name, row))),
      ),
    );
  element("rows").tHead.rows[0].replaceChildren(...[rank, ...shown].map(headCell));
  element("rows").tBodies[0].replaceChildren(...page.map(line));
  const total = state.matches.length;
  element("count").textContent = total
    ? `${whole(state.start + 1)}–${whole(state.start + page.length)} of ${whole(total)}`
    : `No ${payload.noun} matches.`;
  element("previous").disabled = state.start === 0;
  element("next").disabled = state.start + PAGE >= total;
}

function choose(row) {
  state.chosen = row;
  for (const line of element("rows").tBodies[0].rows) line.ariaCurrent = Number(line.dataset.row) === row ? "true" : null;
  showDetail(row);
}

function search(query) {
  element("search").value = query;
  refresh();
  if (state.matches.length) choose(state.matches[0]);
}

function turn(pages) {
  state.start += pages * PAGE;
  drawTable();
}

element("search").addEventListener("input", (event) => search(event.target.value));
element("calls-only").addEventListener("change", refresh);
element("all-columns").addEventListener("change", drawTable);
element("previous").addEventListener("click", () => turn(-1));
element("next").addEventListener("click", () => turn(1));
document.addEventListener("click", (event) => {
  const source = event.target.closest("[data-row], [data-search]");
  if (!source) return;
  const isLeader = source.closest(".leaders");
  if (isLeader) {
    search(source.dataset.search ? `"${source.dataset.search}"` : "");
    element("table").scrollIntoView();
  }
  if (source.dataset.row) {
    choose(Number(source.dataset.row));
    element("detail").scrollIntoView({ block: "nearest" });
  }
});

search("");
