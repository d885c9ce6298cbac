// Finds out what a render has made of its secret inputs, by repeating it with stand-ins: that is whatever comes out
// differently. So it does not matter how a template has escaped, encoded, cut or hashed a value.
import { overlaps, parsePointer, type Path } from '../../json-path.ts';
import { at, isObject, type Json, jsonEqual, listAt, objectAt, parseJson } from '../../json.ts';
import { redactDifferences, redactFreeText } from '../../redact.ts';
import { memoized } from '../../remember.ts';
import { Budget } from '../budget.ts';
import type { RenderContext } from '../context.ts';
import { ChartRuns } from '../helm/chart-runs.ts';
import { pair } from '../helm/second-run.ts';
import { hideablePart, pointersTo, SecretValues } from '../manifests/hidden.ts';
import { Fault, findings, noticeOf } from '../notices.ts';
import type { Findings, Manifest, RenderOptions } from '../types.ts';
import { variablesOf } from '../variables/substitute.ts';
import {
  alike,
  isLookupOfSecrets,
  lookupsWithStandIns,
  optionsWithStandIns,
  type StandIn,
  unlike,
} from './stand-ins.ts';

type Run = (context: RenderContext) => Promise<Findings>;

function inputsWith(standIn: StandIn, given: RenderOptions) {
  const options = optionsWithStandIns(given, standIn);
  return { options, variables: variablesOf(options) };
}

/** Each plain file has a run of its own, and nearly all need only these. */
const unlikeInputsOf = memoized((options: RenderOptions) => inputsWith(unlike, options));

/** One result for each kind of stand-in, for as long as the caller asks for another. */
async function* runsWithStandIns(context: RenderContext, run: Run, checksSchemas: boolean) {
  const { askCluster } = context.surroundings;
  for (const standIn of [unlike, alike(context.charts.literals)]) {
    yield await run({
      repository: context.repository.aside(),
      budget: new Budget(),
      ...(standIn === unlike ? unlikeInputsOf(context.options) : inputsWith(standIn, context.options)),
      surroundings: {
        ...context.surroundings,
        askCluster: askCluster && lookupsWithStandIns(askCluster, standIn),
      },
      secrets: new SecretValues(),
      passedOn: new Set(),
      charts: new ChartRuns(),
      builds: context.builds,
      standIns: { standIn, checksSchemas },
    }).catch((error: unknown) => findings(noticeOf(error, { file: '' })));
  }
}

/** The places of the values that `other` does not have. */
function changedPaths(value: Json | undefined, other: Json | undefined, path: Path): Path[] {
  if (isObject(value))
    return Object.keys(value).flatMap((key) => changedPaths(value[key], at(other, key), [...path, key]));
  if (!Array.isArray(value))
    return value === undefined || value === null || jsonEqual(value, other) ? [] : [path];
  const items = listAt(other);
  return value.flatMap((item, index) => {
    const hasMoved = items.length !== value.length && items.some((one) => jsonEqual(one, item));
    return hasMoved ? [] : changedPaths(item, items[index], [...path, index]);
  });
}

/**
 * @param others The JSON of the object in other runs. Where a run lacks the object, all of it is hidden.
 * @param names Those of the render's objects. They stand in every message, so a reference to one is no secret.
 */
function withDerivedFields(
  manifest: Manifest,
  others: (string | undefined)[],
  names: ReadonlySet<Json | undefined>,
): Manifest {
  const different = others.filter((other) => other !== manifest.json);
  if (different.length === 0) return manifest;
  const object = hideablePart(objectAt(parseJson(manifest.json)));
  const paths = different
    .flatMap((other) => changedPaths(object, parseJson(other ?? '{}'), []))
    .filter((path) => !names.has(at(object, ...path)));
  const { hidden = [] } = manifest;
  const derived = pointersTo(paths).filter((pointer) => !hidden.includes(pointer));
  return derived.length > 0 ? { ...manifest, hidden: [...hidden, ...derived], derived } : manifest;
}

/**
 * Without the fields that only happen to contain a secret value, as an image's name does that of a database's user.
 * A Secret keeps them, since its child's manifest goes by the list.
 */
function withoutCoincidences(manifest: Manifest, other: Manifest | undefined): Manifest {
  if (!manifest.hidden || !other || manifest.kind === 'Secret') return manifest;
  const [object, otherObject] = [parseJson(manifest.json), parseJson(other.json)];
  const hidden = manifest.hidden.filter((pointer) => {
    const path = parsePointer(pointer) ?? [];
    // A value that is its own stand-in is found in the other run too.
    const isFoundAgain = other.hidden?.some((found) => overlaps(found, pointer));
    return isFoundAgain === true || !jsonEqual(at(object, ...path), at(otherObject, ...path));
  });
  return { ...manifest, hidden: hidden.length > 0 ? hidden : undefined };
}

async function counterpartsOf(found: Findings, context: RenderContext, run: Run) {
  let best: Manifest[] = [];
  for await (const { manifests, problems } of runsWithStandIns(context, run, false)) {
    if (manifests.length > best.length) best = manifests;
    if (manifests.length > 0 && problems.length <= found.problems.length) break;
  }
  return pair(found.manifests, best).others;
}

/**
 * Adds to the hidden fields all that depends on a secret input, or that a chart has generated.
 * @param run Repeats the render that has given `found`.
 */
export async function withOrigins(
  found: Findings,
  context: RenderContext,
  run: Run,
  hasSecretInput: boolean,
): Promise<Findings> {
  const { charts, surroundings } = context;
  if (found.manifests.length === 0 || (!hasSecretInput && !charts.generates)) return found;
  // With a cluster, a chart has had a second run. That shows all it generates, unless some object has no pair there.
  const isKnown =
    !hasSecretInput &&
    surroundings.askCluster !== undefined &&
    charts.found.size === 0 &&
    found.manifests.every(({ generateName }) => generateName === undefined);
  const counterparts = isKnown ? found.manifests : await counterpartsOf(found, context, run);
  const names = new Set(found.manifests.map(({ name }) => name));
  charts.withoutLookups = charts.withoutLookups.map((manifest) =>
    manifest.kind === 'Secret' ? manifest : withDerivedFields(manifest, [undefined], names),
  );
  // What another track has passed on, or what a look-up finds outside a Secret, may be a copy that got no stand-in.
  const isAllReplaced = context.passedOn.size === 0 && [...charts.found].every(isLookupOfSecrets);
  const manifests = found.manifests.map((manifest, index) => {
    const other = counterparts[index];
    const repeated = manifest.sameLookupsRun ?? manifest.secondRun ?? manifest.json;
    const searched = isAllReplaced ? withoutCoincidences(manifest, other) : manifest;
    return withDerivedFields(searched, [other?.json, repeated], names);
  });
  return { ...found, manifests };
}

/** The message of a tool that has failed, without the words that it would not have said about other values. */
async function redactByOrigin(message: string, context: RenderContext, run: Run): Promise<string> {
  for await (const { problems } of runsWithStandIns(context, run, true)) {
    const redacted = redactDifferences(message, problems[0]?.message ?? '');
    if (redacted !== undefined) return redacted;
  }
  return redactFreeText(message, [...context.secrets], context.charts.literals);
}

/** Runs `first`, and hides what is secret in its objects or in its failure. `run` must give the same objects. */
export async function hidingByOrigin(context: RenderContext, first: Run, run: Run): Promise<Findings> {
  const found = await first(context).catch(async (error: unknown) => {
    if (error instanceof Fault && error.quotesTool && (context.secrets.size > 0 || context.charts.generates))
      error.message = await redactByOrigin(error.message, context, run);
    throw error;
  });
  return withOrigins(
    found,
    context,
    run,
    context.secrets.size > 0 || Boolean(context.variables?.secretReads),
  );
}
