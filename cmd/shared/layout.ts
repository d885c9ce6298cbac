// Tables and wrapped text, fitted to the terminal's width.
import { truncate } from '../../internal/text.ts';
import { report, styled, textOf, widthOf, type Line, type Span } from './terminal.ts';

const GAP = 2;
const NARROWEST = 20;

const withText = (span: Span, text: string): Span => (typeof span === 'string' ? text : { ...span, text });

/** Breaks text between words. `head` begins the first line, and the other lines are indented as far. */
export function wrap(
  head: Span,
  body: Span,
  { width = widthOf(process.stdout), repeatHead = false } = {},
): Line[] {
  const indent = textOf(head).length;
  const room = Math.max(width - indent, NARROWEST);
  const lines: string[] = [];
  for (const word of textOf(body).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= room)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines.map((text, index) => [
    index === 0 || repeatHead ? head : ' '.repeat(indent),
    withText(body, text),
  ]);
}

export const paragraph = (text: Span): Line[] => wrap('', text);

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
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length)));
  return widths;
}

/** One line of a table. Where it is too wide, `fit` shortens the last cell. */
export function tableRow(row: Span[], widths: number[], fit = truncate): Line {
  const cells = row.slice(0, row.findLastIndex((cell) => textOf(cell) !== '') + 1);
  let used = 0;
  return cells.map((cell, column) => {
    if (column === cells.length - 1)
      return withText(cell, fit(textOf(cell), Math.max(widthOf(process.stdout) - used, NARROWEST)));
    const width = (widths[column] ?? 0) + GAP;
    used += width;
    return withText(cell, textOf(cell).padEnd(width));
  });
}

export function table(rows: Span[][]): Line[] {
  const widths = columnWidths(rows);
  return rows.map((row) => tableRow(row, widths));
}

export const heading = (...titles: string[]): Span[] => titles.map((title) => styled('bold', title));

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** "5m ago", in the largest unit of which there are at least two. */
export function ago(time: string): string {
  const seconds = Math.max((Date.now() - Date.parse(time)) / 1000, 0);
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit} ago`;
}
