// Tables and wrapped text, fitted to the terminal's width.
import { report, styled, textOf, widthOf, type Line, type Span } from './terminal.ts';
import { breakWord, columnsOf, keepBothEnds, keepStart, padTo } from './width.ts';

const GAP = 2;
const NARROWEST = 20;
/** States, revisions and counts are no wider than this, and are never shortened. */
const NARROWEST_CELL = 11;

const withText = (span: Span, text: string): Span => (typeof span === 'string' ? text : { ...span, text });

/** Breaks text between words. `head` begins the first line, and the other lines are indented as far. */
export function wrap(
  head: Span,
  body: Span,
  { width = widthOf(process.stdout), repeatHead = false } = {},
): Line[] {
  const indent = columnsOf(textOf(head));
  const room = Math.max(width - indent, NARROWEST);
  const lines: string[] = [];
  const words = room === Infinity ? [textOf(body)] : textOf(body).split(' ');
  for (const word of words.flatMap((whole) => breakWord(whole, room))) {
    const last = lines.at(-1);
    if (last !== undefined && columnsOf(`${last} ${word}`) <= room)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines.map((text, index) => [
    index === 0 || repeatHead ? head : ' '.repeat(indent),
    withText(body, text),
  ]);
}

export const paragraph = (text: Span): Line[] => wrap('', text);

/** Two pieces on one line where they fit, and otherwise the second below the first. */
export function titled(first: Span, second: Span, indent = ''): Line[] {
  const fits = columnsOf(`${indent}${textOf(first)} ${textOf(second)}`) <= widthOf(process.stdout);
  return fits ? [[indent, first, ' ', second]] : [...wrap(indent, first), ...wrap(indent, second)];
}

const ASIDES = { error: 'red', warning: 'yellow', note: 'dim' } as const;

/** Says something on standard error. */
export function tell(kind: keyof typeof ASIDES, message: string): void {
  report(wrap(styled(ASIDES[kind], `${kind}: `), message, { width: widthOf(process.stderr) }));
}

/** `Label:  value` lines. A field with no value is left out. */
export function fields(entries: [label: string, value: Span | undefined][]): Line[] {
  const width = Math.max(...entries.map(([label]) => label.length)) + 1 + GAP;
  return entries.flatMap(([label, value]) =>
    value ? wrap(styled('bold', (label && `${label}:`).padEnd(width)), value) : [],
  );
}

/** Nothing at all when there are no lines. */
export function section(title: string, lines: Line[]): Line[] {
  return lines.length > 0 ? ['', styled('bold', title), ...lines] : [];
}

export function columnWidths(rows: Span[][], atLeast: number[] = []): number[] {
  const widths = [...atLeast];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, columnsOf(textOf(cell)))));
  return widths;
}

/** Narrows the widest columns until the last has room to say something. */
export function fitted(natural: number[], width = widthOf(process.stdout)): number[] {
  const widths = natural.slice(0, -1);
  const last = Math.min(natural.at(-1) ?? 0, NARROWEST);
  for (let excess = widths.reduce((sum, column) => sum + column + GAP, last) - width; excess > 0; excess--) {
    const widest = Math.max(...widths);
    if (widest <= NARROWEST_CELL) break;
    widths[widths.indexOf(widest)] = widest - 1;
  }
  return widths;
}

/** One line of a table with `fitted` widths. The last cell has the rest of the line, and `fit` shortens it. */
export function tableRow(row: Span[], widths: number[], fit = keepStart): Line {
  const cells = row.slice(0, row.findLastIndex((cell) => textOf(cell) !== '') + 1);
  let used = 0;
  return cells.map((cell, column) => {
    if (column === cells.length - 1)
      return withText(cell, fit(textOf(cell), Math.max(widthOf(process.stdout) - used, NARROWEST_CELL)));
    const width = widths[column] ?? 0;
    used += width + GAP;
    return withText(cell, padTo(keepBothEnds(textOf(cell), width), width + GAP));
  });
}

export function table(rows: Span[][]): Line[] {
  const widths = fitted(columnWidths(rows));
  return rows.map((row) => tableRow(row, widths));
}

export const heading = (...titles: string[]): Span[] => titles.map((title) => styled('bold', title));
