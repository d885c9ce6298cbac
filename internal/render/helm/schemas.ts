// helm downloads, or reads from disk, whatever a values schema refers to. So it never gets a schema that refers elsewhere.
import { isObject, type Json, parseJson } from '../../json.ts';
import { Fault } from '../notices.ts';

const BUILT_IN_DIALECT =
  /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

export const isSchema = (path: string) => /^(charts\/[^/]+\/)*values\.schema\.json$/.test(path);

function leadsElsewhere(key: string, target: string): boolean {
  if (key === '$schema') return !BUILT_IN_DIALECT.test(target);
  return ['$ref', '$dynamicRef', '$recursiveRef'].includes(key) && !target.startsWith('#');
}

export function refersElsewhere(schema: string): boolean {
  let pending: (Json | undefined)[];
  try {
    pending = schema ? [parseJson(schema)] : [];
  } catch {
    throw new Fault('values.schema.json is not valid JSON');
  }
  while (pending.length > 0) {
    const value = pending.pop();
    if (!isObject(value) && !Array.isArray(value)) continue;
    for (const [key, member] of Object.entries(value)) {
      if (typeof member !== 'string') pending.push(member);
      else if (leadsElsewhere(key, member)) return true;
    }
  }
  return false;
}
