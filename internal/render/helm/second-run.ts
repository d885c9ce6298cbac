// Finds out what a chart generates or looks up, by running it again: that is whatever comes out differently.
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy } from '../../group-by.ts';
import { parsePointer } from '../../json-path.ts';
import { at, canonicalJson, jsonEqual, objectAt, parseJson } from '../../json.ts';
import { Budget } from '../budget.ts';
import { type RenderContext, secretsAtStart } from '../context.ts';
import { stemOf } from '../manifests/objects.ts';
import { findings, noticeOf, TransientFault } from '../notices.ts';
import type { Findings, Manifest } from '../types.ts';
import { ChartRuns } from './chart-runs.ts';

const identityOf = ({ apiVersion, kind, namespace, name }: Manifest) =>
  JSON.stringify([apiVersion, kind, namespace, name]);

/** A Job with a random name is the chart's way of writing `generateName`. */
function withGenerateName(hook: Manifest, other: Manifest): Manifest {
  let length = 0;
  while (length < hook.name.length && hook.name[length] === other.name[length]) length++;
  const generateName = hook.name.slice(0, hook.name.lastIndexOf('-', length - 1) + 1) || 'hook-';
  const object = objectAt(parseJson(hook.json));
  const metadata = { ...objectAt(object, 'metadata'), name: undefined, generateName };
  return { ...hook, name: stemOf(generateName), generateName, json: canonicalJson({ ...object, metadata }) };
}

/** A field that is the same without the look-ups has nothing from them, though a Secret may hold a word of it, like "admin". */
function hiddenIn(
  { json, hidden, passedOn }: Manifest,
  other: Manifest,
): Pick<Manifest, 'hidden' | 'passedOn'> {
  if (!hidden) return {};
  const [first, second] = [parseJson(json), parseJson(other.json)];
  const differs = (pointer: string) => {
    const path = parsePointer(pointer) ?? [];
    return !jsonEqual(at(first, ...path), at(second, ...path));
  };
  const pointers = new Set([...hidden.filter(differs), ...(other.hidden ?? [])]);
  const isPassedOn = (pointer: string) => (differs(pointer) ? passedOn : other.passedOn)?.includes(pointer);
  return {
    hidden: pointers.size > 0 ? [...pointers] : undefined,
    passedOn: passedOn && [...pointers].filter(isPassedOn),
  };
}

/** Pairs the objects by name, and those with random names by their place. `unpaired` is what is left of `second`. */
export function pair(first: Manifest[], second: Manifest[]) {
  const names = new Set(first.map(identityOf));
  const namesakes = new Map(
    groupBy(second, identityOf).map((group): [string, Manifest[]] => [identityOf(group[0]), group]),
  );
  const unpaired = new Set(second.filter((other) => !names.has(identityOf(other))));
  const others = first.map((manifest) => {
    const other =
      namesakes.get(identityOf(manifest))?.shift() ??
      [...unpaired].find(({ file, kind }) => file === manifest.file && kind === manifest.kind);
    if (other) unpaired.delete(other);
    return other;
  });
  return { others, unpaired: [...unpaired] };
}

function compared(manifest: Manifest, other: Manifest): Manifest {
  const paired = { ...manifest, ...hiddenIn(manifest, other) };
  if (other.json === manifest.json) return paired;
  return identityOf(other) !== identityOf(manifest) &&
    manifest.isHook &&
    ['Job', 'Pod'].includes(manifest.kind)
    ? withGenerateName(paired, other)
    : { ...paired, secondRun: other.json };
}

/** Whether it is a Secret that the chart has read back, by its name or in a list. */
function isReadBack({ kind, name }: Manifest, { found }: ChartRuns): boolean {
  return (
    kind === 'Secret' &&
    [...found].some((path) => path.endsWith('/secrets') || path.endsWith(`/secrets/${name}`))
  );
}

export async function withSecondRun(
  context: RenderContext,
  run: (context: RenderContext) => Promise<Findings>,
): Promise<Findings> {
  const { charts } = context;
  const first = await run(context);
  const mayDiffer = charts.isRandom || charts.readsClock || charts.lookups > 0;
  if (
    !mayDiffer ||
    !context.surroundings.askCluster ||
    (first.problems.length > 0 && first.manifests.length === 0)
  )
    return first;
  // A time zone does not move a Unix time that `tpl` works out.
  if (charts.readsClock) await sleep(1001 - (Date.now() % 1000));

  const again = (withLookups: boolean) =>
    run({
      ...context,
      budget: new Budget(),
      ...secretsAtStart(context.options),
      charts: new ChartRuns({ withLookups }),
    });
  let second = await again(false).catch((error: unknown) => {
    if (error instanceof TransientFault || charts.lookups === 0) throw error;
    return findings(noticeOf(error, { file: '' }));
  });
  // A chart may insist on what it looks up.
  const insists =
    second.problems.length > first.problems.length ||
    (second.problems.length > 0 && second.manifests.length === 0);
  if (insists) second = await again(true);
  const { others, unpaired } = pair(first.manifests, second.manifests);
  let manifests = first.manifests.map((manifest, index) => {
    const other = others[index];
    const result = other ? compared(manifest, other) : manifest;
    // No run shows what it would be without the look-up, so it counts as generated.
    return (insists || !other) && isReadBack(manifest, charts)
      ? { secondRun: result.json, ...result }
      : result;
  });
  // What a look-up copies follows at an upgrade, and a password does not. Only one more run tells the two apart.
  if (!insists && charts.found.size > 0 && manifests.some(({ secondRun }) => secondRun)) {
    const third = charts.isRandom || charts.readsClock ? await again(true) : first;
    const repeated = pair(first.manifests, third.manifests).others;
    manifests = manifests.map((manifest, index) =>
      manifest.secondRun ? { ...manifest, sameLookupsRun: repeated[index]?.json } : manifest,
    );
  }
  charts.withoutLookups = unpaired;
  return { ...first, manifests };
}
