// Long lists: a table that sorts and filters all its rows, and draws a part of them.

import { count } from "./format.js";
import { useRef, useState } from "./lib/hooks.js";
import { empty, html, Panel } from "./parts.js";

const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));

const rowsAtOnce = 100;

const remembered = new Map();

/** Like useState, but Back finds the value again. */
function useRemembered(id, initial) {
  const [key] = useState(`${location.hash} ${id}`);
  const [value, setValue] = useState(remembered.get(key) ?? initial);
  const change = (next) => {
    remembered.set(key, next);
    setValue(next);
  };
  return [value, change];
}

/** Returns the first items of a list, and a button that adds as many again while some are left out. */
export function useFirst(id, items, step) {
  const [limit, setLimit] = useRemembered(`${id} limit`, step);
  const more = items.length > limit && html`
    <p class="more">${count(limit)} of ${count(items.length)}<button onClick=${() => setLimit(limit + step)}>Show more</button></p>`;
  return [items.slice(0, limit), more];
}

/** Keeps the rows in their order while the pointer is over them, so that none moves away under a click. */
function useSteadyOrder(rows, keyOf, choice) {
  const drawn = useRef({ pointedAt: false }).current;
  if (drawn.pointedAt && drawn.choice === choice) {
    const place = (row) => drawn.places.get(keyOf(row)) ?? drawn.places.size;
    rows.sort((a, b) => place(a) - place(b));
  }
  Object.assign(drawn, { choice, places: new Map(rows.map((row, i) => [keyOf(row), i])) });
  return { onPointerEnter: () => (drawn.pointedAt = true), onPointerLeave: () => (drawn.pointedAt = false) };
}

/**
 * A column has a title, value(row) to sort by, and perhaps cell(row) to draw. The filter searches the values that are
 * text. A column of numbers says number: true, and sorts from the largest. The first column breaks ties.
 */
export function Table({ id, title, note, columns, rows, keyOf, none }) {
  const [choice, choose] = useRemembered(id, { filter: "", by: columns[0].title, reversed: false });
  const sorting = columns.find((c) => c.title === choice.by) ?? columns[0];
  const descending = Boolean(sorting.number) !== choice.reversed;
  const wanted = choice.filter.trim().toLowerCase();
  const matching = rows
    .filter((row) => !wanted || columns.some((c) => !c.number && c.value(row).toLowerCase().includes(wanted)))
    .map((row) => ({ row, value: sorting.value(row), first: columns[0].value(row) }))
    .sort((a, b) => (descending ? -1 : 1) * compare(a.value, b.value) || compare(a.first, b.first))
    .map(({ row }) => row);
  const pointerHandlers = useSteadyOrder(matching, keyOf, choice);
  const [shown, more] = useFirst(id, matching, rowsAtOnce);

  const heading = (c) => html`
    <th class=${c.number && "number"} aria-sort=${c === sorting ? (descending ? "descending" : "ascending") : undefined}>
      <button name=${c.title} onClick=${() => choose({ ...choice, by: c.title, reversed: c === sorting && !choice.reversed })}>${c.title}</button>
    </th>`;
  const cell = (c, row) => html`<td class=${c.number ? "number" : c.long && "long"} data-title=${c.title}>${(c.cell ?? c.value)(row)}</td>`;
  const filter = rows.length > 0 && html`
    <input type="search" placeholder="Filter" aria-label="Filter ${title}" value=${choice.filter}
      onInput=${(e) => choose({ ...choice, filter: e.target.value })} />`;
  return html`
    <${Panel} id=${id} title=${html`${title} <span class="muted">${count(rows.length)}</span>`} aside=${filter} note=${note}>
      <table hidden=${!shown.length}>
        <thead><tr>${columns.map(heading)}</tr></thead>
        <tbody ...${pointerHandlers}>${shown.map((row) => html`<tr key=${keyOf(row)}>${columns.map((c) => cell(c, row))}</tr>`)}</tbody>
      </table>
      ${shown.length ? more : empty(rows.length ? "Nothing matches the filter." : none)}
    <//>`;
}

/** A column of numbers. A row whose value is not known sorts below all others. */
export const numbers = (title, value, format = count) => ({
  title, number: true, value: (row) => value(row) ?? -1, cell: (row) => (value(row) === undefined ? "?" : format(value(row))),
});
