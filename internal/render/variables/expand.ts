// Fills `${…}` in one text. The syntax is that of `flux envsubst`, which is part of Bash's.
import { truncate } from '../../text.ts';
import { MIB } from '../limits.ts';
import { Fault } from '../notices.ts';

/** Undefined for a variable that has no value. */
export type LookUp = (name: string) => string | undefined;

const NAME = /#?\w+/y;
const OPERATOR = /:[-=+?]|=|:|\/[/#%]?|##?|%%?|\^\^?|,,?/y;
const MOST_NESTING = 10;
const MOST_LENGTH = 4 * MIB;
/** Removing a prefix or suffix tries the pattern at every length. */
const MOST_STEPS = 10_000_000;

const ESCAPE = 'write $${ for a ${ that is no variable';
const malformed = () => new Fault(`a \${…} is not a variable; ${ESCAPE}`);

/** The lengths of the text's beginnings that match the pattern, in which `*` and `?` are wildcards. */
function matchingLengths(text: string[], pattern: string[]): number[] {
  if (text.length * pattern.length > MOST_STEPS)
    throw new Fault('a value and its pattern in ${…} are too long');
  let lengths = [0];
  for (const step of pattern) {
    const [shortest] = lengths;
    if (shortest === undefined) break;
    lengths =
      step === '*'
        ? Array.from({ length: text.length - shortest + 1 }, (_, more) => shortest + more)
        : lengths.filter((at) => at < text.length && (step === '?' || text[at] === step)).map((at) => at + 1);
  }
  return lengths;
}

function trimmed(value: string, operator: string, pattern: string): string {
  const oriented = (text: string) =>
    operator.startsWith('#') ? Array.from(text) : Array.from(text).reverse();
  const text = oriented(value);
  const length = matchingLengths(text, oriented(pattern))
    .filter(Boolean)
    .at(operator.length === 1 ? 0 : -1);
  return oriented(text.slice(length).join('')).join('');
}

function substring(value: string, [from = '', length]: string[]): string {
  if (![from, length ?? '0'].every((number) => /^\s*-?\d+$/.test(number))) throw malformed();
  const rest = value.slice(Number(from));
  return length === undefined ? rest : rest.slice(0, Number(length));
}

function transformed(value: string, operator: string, args: string[]): string {
  const [first = '', second = ''] = args;
  switch (operator) {
    case ':':
      return substring(value, args);
    case '^^':
      return value.toUpperCase();
    case ',,':
      return value.toLowerCase();
    case '^':
      return value.replace(/^./su, (letter) => letter.toUpperCase());
    case ',':
      return value.replace(/^./su, (letter) => letter.toLowerCase());
    case '/':
      return value.replace(first, () => second);
    case '//':
      if (value.length * second.length > 64 * MOST_LENGTH)
        throw new Fault('a replacement in ${…} is too long');
      return value.replaceAll(first, () => second);
    // Unlike in Bash, these two do nothing with an empty replacement.
    case '/#':
      return second && value.startsWith(first) ? second + value.slice(first.length) : value;
    case '/%':
      return second && value.endsWith(first) ? value.slice(0, value.length - first.length) + second : value;
    default:
      return trimmed(value, operator, first);
  }
}

/** @param onResult Gets what each `${…}` became, with the variable's name. */
export function expand(
  text: string,
  lookUp: LookUp,
  onResult?: (name: string, result: string) => void,
): string {
  let at = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0] ?? '';
    at += found.length;
    return found;
  };

  /** Up to one of `ends`, or at the top to the end of the text. */
  function readText(ends: string, depth: number, escapes = false): string {
    let result = '';
    while (at < text.length && !ends.includes(text.charAt(at))) {
      const pair = text.slice(at, at + 2);
      if (pair === '${') result += readExpression(depth + 1);
      else if ((pair === '$$' && depth === 0) || (escapes && /^\\[\\/]$/.test(pair)))
        result += text.charAt((at += 2) - 1);
      else result += text.charAt(at++) + (depth === 0 ? take(/[^$]*/y) : '');
      if (result.length > text.length + MOST_LENGTH)
        throw new Fault(`variables add more than ${MOST_LENGTH / MIB} MiB to one value`);
    }
    return result;
  }

  function readArguments(operator: string, depth: number): string[] {
    if (!operator || /^[\^,]/.test(operator)) return [];
    const separator = operator === ':' ? ':' : operator.startsWith('/') ? '/' : '';
    const first = readText(`}${separator}`, depth, separator === '/');
    if (!separator || text.charAt(at) !== separator) return [first];
    at++;
    return [first, readText('}', depth, separator === '/')];
  }

  function readExpression(depth: number): string {
    at += 2;
    const written = take(NAME);
    const name = written.replace('#', '');
    if (!name || depth > MOST_NESTING) throw malformed();
    const operator = written === name ? take(OPERATOR) : '';
    const args = readArguments(operator, depth);
    if (text.charAt(at++) !== '}') throw malformed();
    const value = lookUp(name);
    // Unlike in Bash, all of these give a default.
    const isDefault = /^(:[-=+?]|=)$/.test(operator);
    if (isDefault && !value) return args[0] ?? '';
    if (value === undefined)
      throw new Fault(
        `the variable ${truncate(name, 100)} is not defined; define it, give it a default, or ${ESCAPE}`,
      );
    const result =
      written !== name
        ? String(value.length)
        : isDefault || !operator
          ? value
          : transformed(value, operator, args);
    onResult?.(name, result);
    return result;
  }

  return readText('', 0);
}
