// All that the command line writes passes through here, so that no text from Git or the cluster can steer a terminal.
import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { printable } from '../../../internal/text.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = string | { text: string; style: Style | undefined };

/** One line of text that is not yet safe to print. */
export type Line = Span | Span[];

export const styled = (style: Style | undefined, text: string): Span => ({ text, style });
const spansOf = (line: Line): Span[] => (Array.isArray(line) ? line : [line]);
export const textOf = (span: Span): string => printable(typeof span === 'string' ? span : span.text);

function hasColour(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function paint(line: Line, stream: NodeJS.WriteStream): string {
  return spansOf(line)
    .map((span) =>
      typeof span !== 'string' && span.style && hasColour(stream)
        ? styleText(span.style, textOf(span), { validateStream: false })
        : textOf(span),
    )
    .join('');
}

function write(stream: NodeJS.WriteStream, lines: Line[]): void {
  stream.write(lines.map((line) => `${paint(line, stream)}\n`).join(''));
}

/** Results, on standard output. */
export function print(lines: Line[]): void {
  write(process.stdout, lines);
}

/** Errors and asides, on standard error. */
export function report(lines: Line[]): void {
  write(process.stderr, lines);
}

/** Nothing is wrapped or cut for a pipe. */
export function widthOf(stream: NodeJS.WriteStream): number {
  return stream.isTTY && stream.columns > 0 ? stream.columns : Infinity;
}

/** Asks on the terminal. Without one there is nobody to ask, and a script must say --yes. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new Error('there is no terminal to ask on: pass --yes to go ahead');
  process.stderr.write(`${printable(question)} [y/N] `);
  const input = createInterface({ input: process.stdin });
  const answer = await new Promise<string>((resolve) =>
    input.once('line', resolve).once('close', () => resolve('')),
  );
  input.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Aborts when the reader of standard output has gone, which ends a command that would print for ever. */
export function outputClosed(): AbortSignal {
  const closed = new AbortController();
  process.stdout.once('error', () => closed.abort());
  return closed.signal;
}
