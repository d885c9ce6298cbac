import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { isObject, type Json, parseJson } from '../../json.ts';
import type { Budget } from '../budget.ts';
import { LIMITS, MIB } from '../limits.ts';
import { Fault } from '../notices.ts';

// helm downloads, or reads from disk, whatever a values schema refers to, also for a packed subchart.

const SCHEMA = 'values.schema.json';
const BUILT_IN_DIALECT =
  /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;
const BLOCK = 512;

/** Refuses a chart's file if it is, or packs, a values schema that refers to anything but itself. */
export async function checkSchemas(path: string, content: Uint8Array, budget: Budget): Promise<void> {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  if (path.includes(SCHEMA)) checkSchema(path, bytes);
  if (!(path.includes('charts') && path.includes('.tgz')) || bytes.toString('hex', 0, 2) !== '1f8b') return;
  const archive = await promisify(gunzip)(bytes, { maxOutputLength: LIMITS.fileBytes }).catch(() => {
    throw new Fault(`the archive is damaged, or unpacks to more than ${LIMITS.fileBytes / MIB} MiB`);
  });
  budget.read(archive.length);
  for (const entry of tarEntries(archive)) {
    await budget.visit();
    await checkSchemas(entry.names, entry.content, budget);
  }
}

function checkSchema(path: string, bytes: Buffer): void {
  // A backup or a template of a schema is not read as one.
  if (/values\.schema\.json[.\w~-]+$/.test(path) && !path.includes('\n')) return;
  let pending: (Json | undefined)[];
  try {
    pending = bytes.length === 0 ? [] : [parseJson(new TextDecoder().decode(bytes))];
  } catch {
    throw new Fault(`${SCHEMA} is not valid JSON`);
  }
  while (pending.length > 0) {
    const value = pending.pop();
    if (!isObject(value) && !Array.isArray(value)) continue;
    for (const [key, member] of Object.entries(value)) {
      if (typeof member !== 'string') pending.push(member);
      else if (leadsElsewhere(key, member)) {
        throw new Fault(
          `${SCHEMA} has a ${key} to another document, which is not fetched; put its content in place`,
        );
      }
    }
  }
}

function leadsElsewhere(key: string, target: string): boolean {
  if (key === '$schema') return !BUILT_IN_DIALECT.test(target);
  return ['$ref', '$dynamicRef', '$recursiveRef'].includes(key) && !target.startsWith('#');
}

/** `names` holds every name that the headers give an entry, one to a line, whichever of them helm takes. */
function* tarEntries(archive: Buffer): Generator<{ names: string; content: Buffer }> {
  let longNames = '';
  for (let at = 0; at + BLOCK <= archive.length;) {
    const header = archive.subarray(at, at + BLOCK);
    const field = (start: number, length: number) =>
      header.toString('latin1', start, start + length).replace(/\0.*/s, '');
    const type = field(156, 1);
    const digits = header.toString('latin1', 124, 136).replace(/^[ \0]+|[ \0]+$/g, '');
    const size = parseInt(`0${digits}`, 8);
    const content = archive.subarray(at + BLOCK, at + BLOCK + size);
    const names = `${longNames}${field(345, 155)}/${field(0, 100)}`;
    const extension = /[xgL]/.test(type) ? content.toString('latin1') : undefined;
    // Each of these would make helm find other entries than this reader does.
    const unusual =
      !/^[0-7]*$/.test(digits) ||
      / size=|GNU\.sparse/.test(extension ?? '') ||
      (extension === undefined && size > 0 && type !== '0' && (type !== '' || /\/\0?$/m.test(names)));
    if (unusual) throw new Fault('the archive has an unusual format; pack it again with helm package');
    if (extension === undefined) yield { names, content };
    longNames = extension === undefined ? '' : `${longNames}${extension}\n`;
    at += BLOCK * (1 + Math.ceil(size / BLOCK));
  }
}
