import { styleText } from 'node:util';

const WIDTH = 80;
const coloured = process.stdout.isTTY && process.stdout.hasColors();
type Style = Parameters<typeof styleText>[0];

/** Breaks lines between words, but not inside a quoted value that fits on a line. */
function wrap(line: string, width: number): string[] {
  const words = (line.match(/\s*(?:"(?:[^"\\]|\\.)*"|\S)+/g) ?? []).flatMap((word) =>
    word.length > width ? word.split(/(?= )/) : word,
  );
  const lines: string[] = [];
  let current = '';
  for (const word of words) {
    if (current && current.length + word.length > width) {
      lines.push(current);
      current = word.trimStart();
    } else current += word;
  }
  return [...lines, current];
}

function print(text: string, style: Style | undefined, first: string, rest = ' '.repeat(first.length)): void {
  for (const line of text.trimEnd().split('\n')) {
    const indent = /^ */.exec(line)?.[0] ?? '';
    wrap(line.trimStart(), WIDTH - rest.length - indent.length).forEach((part, index) => {
      const shown = (index === 0 ? first : rest) + indent + part;
      console.log(style && coloured ? styleText(style, shown) : shown);
    });
  }
}

export const narrator = {
  heading(text: string) {
    console.log();
    print(text, 'bold', '');
  },
  say: (text: string) => print(text, undefined, '  '),
  command: (text: string) => print(text, 'cyan', '  $ '),
  output: (text: string) => print(text, undefined, '    '),
  log: (line: string) => print(line, 'dim', '  │ ', '  │     '),
  checked: (text: string) => print(text, 'green', '  ✓ '),
  failed: (text: string) => print(text, 'red', '  ', '  '),
};
