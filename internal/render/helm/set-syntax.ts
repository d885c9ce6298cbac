// Reads what helm's --set takes. helm could do that itself, but every user of a machine can read a command line.
import type { Path } from '../../json-path.ts';
import { type Json, parseJson } from '../../json.ts';
import { Fault } from '../notices.ts';

export type Assignment = [path: Path, value: Json];

const PATH = /^(?:\\.|[^.[\]\\])+(?:\[\d{1,4}\]|\.(?:\\.|[^.[\]\\])+)*$/;
const LIST_OR_TEXT = /\{((?:\\.|[^\\}])*)\},?|(?!\{)((?:\\.|[^\\,])*)\\?(?:,|$)/sy;
const NEXT_PATH = /((?:\\.|[^\\=,])+)=/sy;
const INT64_END = 2n ** 63n;
const MOST_ASSIGNMENTS = 100;

/** `a.b[0].c\.d` */
export function stepsOf(path: string): Path {
  if (!PATH.test(path)) throw new Fault(`the path ${path} is not like db.password or hosts[0].name`);
  return [...path.matchAll(/\[(\d+)\]|(?:\\.|[^.[\\])+/g)].map(([step, index]) =>
    index === undefined ? step.replace(/\\(.)/g, '$1') : Number(index),
  );
}

export function formatSteps(path: Path): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.replace(/[\\.,=[]/g, '\\$&')}`))
    .join('')
    .slice(1);
}

function typed(text: string): Json {
  if (/^(true|false|null)$/i.test(text)) return parseJson(text.toLowerCase());
  const number = /^(0|[1-9]\d{0,18}|[-+]0*\d{1,19})$/.test(text) ? BigInt(text) : INT64_END;
  return number >= -INT64_END && number < INT64_END ? parseJson(String(number)) : text;
}

function itemsOf(list: string): string[] {
  return [...`${list},`.matchAll(/((?:\\.|[^\\,])*),/gs)].map(([, item = '']) => item);
}

/**
 * What `--set PATH=TEXT` assigns. After a comma, the text may go on to other paths. No error quotes it.
 * @param isString As for --set-string.
 */
export function assignmentsOf(path: string, text: string, isString: boolean): Assignment[] {
  const valueOf = (item: string) => (isString ? String : typed)(item.replace(/\\(.)/gs, '$1'));
  const found: Assignment[] = [];
  const refuse = (why: string) => new Fault(`the value for ${path} is not as helm's --set takes it: ${why}`);
  for (let steps = stepsOf(path), start = 0; ; start = NEXT_PATH.lastIndex) {
    LIST_OR_TEXT.lastIndex = start;
    const [whole, list, single = ''] = LIST_OR_TEXT.exec(text) ?? [];
    if (whole === undefined) throw refuse('a list lacks its }; write \\{ for a brace at the start of a text');
    found.push([steps, list === undefined ? valueOf(single) : itemsOf(list).map(valueOf)]);
    if (LIST_OR_TEXT.lastIndex === text.length) return found;
    NEXT_PATH.lastIndex = LIST_OR_TEXT.lastIndex;
    const [, next = ''] = NEXT_PATH.exec(text) ?? [];
    if (!PATH.test(next)) throw refuse('it goes on after a comma or a list; write \\, for a comma');
    if (found.length === MOST_ASSIGNMENTS) throw refuse(`it sets more than ${MOST_ASSIGNMENTS} paths`);
    steps = stepsOf(next);
  }
}

/** As Flux passes the text of a `targetPath`: in quotes, it is a string. */
export function assignmentsOfKey(path: string, text: string): Assignment[] {
  const isQuoted = ['"', "'"].some((quote) => text.startsWith(quote) && text.endsWith(quote));
  return assignmentsOf(path, isQuoted ? text.replace(/^["']+|(?<!["'])["']+$/g, '') : text, isQuoted);
}

/** As Argo CD passes a parameter: a comma is text, unless the whole value is a list. */
export function assignmentsOfParameter(path: string, text: string, isString = false): Assignment[] {
  return assignmentsOf(path, /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,'), isString);
}

/** The whole numbers that an assignment sets, each by itself. */
export function integersOf([path, value]: Assignment): [Path, number | bigint][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => integersOf([[...path, index], item]));
  return typeof value === 'number' || typeof value === 'bigint' ? [[path, value]] : [];
}
