// Finds one chart's versions in a repository's index.yaml. Public ones have tens of megabytes, and to parse all of one
// would keep the thread from every other track for seconds. So only that chart's lines are parsed, a version at a time.
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import * as z from 'zod';
import { listAt, parseJson } from '../../json.ts';
import { Budget } from '../../render/budget.ts';
import { parseObject } from '../../render/manifests/yaml.ts';
import { Fault } from '../../render/notices.ts';
import { SourceError } from '../errors.ts';

const release = z.object({
  version: z.union([z.string(), z.number().transform(String)]),
  urls: z.array(z.string()).min(1),
  digest: z.string().nullish(),
  created: z.string().nullish(),
});
export type ChartRelease = z.infer<typeof release>;

const notAnIndex = () => new SourceError('index.yaml is not the index of a chart repository; check the URL');

/** The lines below the key, up to the next that is not indented further. A list may stay at the key's own depth. */
function blockUnder(text: string, indent: string, key: string): string | undefined {
  const start = new RegExp(`^${indent}(["']?)${key.replace(/\W/g, '\\$&')}\\1:.*\\r?\\n?`, 'm').exec(text);
  if (!start) return undefined;
  const rest = text.slice(start.index + start[0].length);
  const end = rest.search(new RegExp(`^ {0,${indent.length}}(?![\\s#]|-\\s|$)`, 'm'));
  return end < 0 ? rest : rest.slice(0, end);
}

const indentOf = (block: string) => /^( *)[^\s#]/m.exec(block)?.[1] ?? '';

function* itemsOf(versions: string): Generator {
  for (const item of versions.split(new RegExp(`^(?=${indentOf(versions)}-\\s)`, 'm'))) {
    const list = load(item, { schema: FAILSAFE_SCHEMA, json: true });
    if (Array.isArray(list)) yield list[0];
  }
}

const namesAfter = (mark: '&' | '*', text: string) =>
  Array.from(text.matchAll(new RegExp(`(?<=[\\s[{,][${mark}])[\\w-]+`, 'g')), ([name]) => name);

/** The index without the charts that this one's aliases do not lead to. An anchor is always above its alias. */
function cutDownTo(name: string, text: string, entries: string): string {
  const needed = new Set<string>();
  const kept = entries
    .split(new RegExp(`^(?=${indentOf(entries)}[^\\s#-])`, 'm'))
    .reverse()
    .filter((chart) => {
      const key = /^\s*["']?([^\s"':]*)/.exec(chart)?.[1];
      const isNeeded = needed.size > 0 && namesAfter('&', chart).some((anchor) => needed.has(anchor));
      if (key !== name && !isNeeded) return false;
      for (const alias of namesAfter('*', chart)) needed.add(alias);
      return true;
    });
  return text.replace(entries, () => kept.reverse().join(''));
}

function* entriesInYaml(text: string, name: string): Generator {
  const entries = blockUnder(text, '', 'entries');
  if (entries === undefined) throw notAnIndex();
  const versions = blockUnder(entries, indentOf(entries), name) ?? '';
  try {
    // A merge needs the fuller reader even where it has no alias.
    if (/^\s*-\s/m.test(versions) && !versions.includes('<<:')) {
      yield* itemsOf(versions);
      return;
    }
  } catch {
    // As where an alias leads out of its version. A version that is given twice does no harm.
  }
  yield* listAt(parseObject(cutDownTo(name, text, entries)), 'entries', name);
}

export async function releasesIn(index: Buffer, name: string): Promise<ChartRelease[]> {
  const text = new TextDecoder().decode(index);
  const budget = new Budget();
  const releases: ChartRelease[] = [];
  try {
    // `helm repo index --json` writes JSON under the same name.
    for (const entry of text.startsWith('{')
      ? listAt(parseJson(text), 'entries', name)
      : entriesInYaml(text, name)) {
      const { data } = release.safeParse(entry);
      if (data) releases.push(structuredClone(data));
      await budget.yield();
    }
  } catch (error) {
    // Its message quotes nothing of the text.
    throw error instanceof Fault
      ? new SourceError(`index.yaml cannot be read: ${error.message.replace(/ \(line \d+\)$/, '')}`)
      : notAnIndex();
  }
  return releases;
}
