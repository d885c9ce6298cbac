import { join as joinOnDisk, posix } from 'node:path';
import { at, isObject, type Json, type JsonObject, leaves, objectAt, stringAt } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { decodeText } from '../manifests/documents.ts';
import { without } from '../manifests/objects.ts';
import { type Locate, readOutput } from '../manifests/reader.ts';
import { parseDocuments } from '../manifests/yaml.ts';
import { Fault, findings, inFile, mergeFindings } from '../notices.ts';
import { refuseGlobs } from '../tools/checkout.ts';
import { redactComplaint } from '../tools/complaint.ts';
import { runTool } from '../tools/tool.ts';
import { type Item, join } from '../tree/repository.ts';
import type { Findings, Quoting, RenderOptions } from '../types.ts';
import { quotingOf, restoreQuotes } from '../variables/quotes.ts';
import { draftsInRound } from './drafts.ts';
import { fold, valuesOf, withoutFields } from './fields.ts';
import { hasKustomization, resourcesIn } from './implicit.ts';
import { type Kustomization, KustomizeInputs, originalOf } from './inputs.ts';

const ORIGIN = 'config.kubernetes.io/origin';
const WITH_ORIGINS = 'originAnnotations';

/** The track's own changes join those of the kustomization, as they do in Flux. */
function withChanges(content: JsonObject, changes: RenderOptions['kustomize']): JsonObject {
  const { patches = [], images = [], components = [], namespace, namePrefix, nameSuffix } = changes ?? {};
  const isOverridden = (image: Json) => images.some(({ name }) => name === at(image, 'name'));
  const lists = Object.entries({
    patches: patches.length > 0 && [...valuesOf(content, 'patches'), ...patches],
    images: images.length > 0 && [
      ...valuesOf(content, 'images').filter((image) => !isOverridden(image)),
      ...images,
    ],
    components: components.length > 0 && [...valuesOf(content, 'components'), ...components],
    namespace: namespace ?? false,
    namePrefix: namePrefix ?? false,
    nameSuffix: nameSuffix ?? false,
  }).filter(([, value]) => value !== false);
  return { ...withoutFields(content, ...lists.map(([field]) => field)), ...Object.fromEntries(lists) };
}

async function build(
  inputs: KustomizeInputs,
  folder: Item,
  { file, content }: Kustomization,
  earlier?: Findings,
): Promise<Findings> {
  const { checkout, drafts, ignored } = inputs;
  const { context } = checkout;
  // Origin annotations are how kustomize tells which file an object comes from.
  const asked = valuesOf(content, 'buildMetadata');
  const keepOrigins = asked.includes(WITH_ORIGINS);
  const changed = withChanges(content, context.options.kustomize);
  // kustomize refuses an empty kustomization, which this must not turn into one that declares nothing.
  const isEmpty = Object.entries(content).every(
    ([key, value]) => value === null || /^(apiVersion|kind)$/.test(key),
  );
  const whole = isEmpty
    ? content
    : keepOrigins
      ? changed
      : { ...changed, buildMetadata: [...asked, WITH_ORIGINS] };
  await inputs.add(folder, { file, content: whole }, earlier);
  for (const [link, target] of context.repository.folderLinks) checkout.links.set(link, target);

  return inFile(file, async () => {
    const output = await runKustomize(inputs, folder);
    const inPatches = earlier && context.variables && quotingInPatches(context.options.kustomize);
    const locate: Locate = (object, { unquoted }) => {
      const origin = takeOrigin(object, folder.path, keepOrigins);
      const draft = drafts.restore(object);
      // In a kustomization they stay lost, as in Flux, whose users write "${count}" for a number.
      if (inPatches) restoreQuotes(object, unquoted, draft?.quoting ?? [], inPatches);
      return draft
        ? { file: draft.file, line: draft.line, isChartCrd: draft.isChartCrd }
        : { file: origin ?? file };
    };
    return mergeFindings([{ ...findings(), ignored }, await readOutput(output, locate, () => file, context)]);
  });
}

/** What the first build prints, and from each later one the drafts that had their turn in it. */
async function runKustomize(inputs: KustomizeInputs, folder: Item): Promise<Buffer> {
  const { checkout, drafts, draftFiles } = inputs;
  async function run(round: number): Promise<Buffer> {
    for (const [path, file] of draftFiles) checkout.files.set(path, draftsInRound(file, round));
    const key = `${checkout.digest()} ${folder.path}`;
    const known = checkout.context.builds.get(key);
    if (known) return known;
    // Every path has been checked, and nothing else is in the checkout.
    const { code, output, complaint } = await runTool('kustomize', checkout, (root) => ({
      args: ['build', '--load-restrictor=LoadRestrictionsNone', joinOnDisk(root, folder.path)],
    }));
    if (code !== 0) throw await explain(complaint, inputs);
    checkout.context.builds.set(key, output);
    return output;
  }
  const first = await run(0);
  const parts = [first];
  for (let round = 1; round < drafts.rounds; round++)
    for (const document of parseDocuments((await run(round)).toString())) {
      if (document instanceof Fault) throw new Fault(document.message);
      // A patch that replaces a whole object takes our mark off it.
      const isNew =
        (drafts.roundOf(document.value) ?? (first.includes(document.text.trim()) ? 0 : round)) === round;
      if (isNew) parts.push(Buffer.from(`---\n${document.text}`));
      await checkout.context.budget.pause();
    }
  return parts.length > 1 ? Buffer.concat(parts) : first;
}

function quotingInPatches(changes: RenderOptions['kustomize']): Quoting[] {
  return (changes?.patches ?? [])
    .flatMap((patch) => [...parseDocuments(stringAt(patch, 'patch') ?? '')])
    .flatMap((document) => (document instanceof Fault ? [] : quotingOf(document.value, document.unquoted)));
}

const implicitIn = ({ path }: Item, resources: string[]) => ({
  file: join(path, 'kustomization.yaml'),
  content: { resources },
});

export async function renderKustomize(context: RenderContext, start: Item): Promise<Findings> {
  const inputs = new KustomizeInputs(context);
  if (!(await hasKustomization(context.repository, start)))
    return build(inputs, start, implicitIn(start, await resourcesIn(context, start, inputs.ignored)));
  refuseGlobs(context.options, 'Kustomize');
  return build(inputs, start, await inputs.read(start));
}

/** Makes the changes of `spec.kustomize` to what another renderer has given. */
export async function kustomizeDrafts(
  context: RenderContext,
  start: Item,
  drafts: Findings,
): Promise<Findings> {
  // The changes may rename the objects, so a file's text no longer tells which it declares.
  if (drafts.problems.length > 0)
    return findings(...drafts.problems.map(({ source, ...problem }) => problem));
  const folder = start.type === 'directory' ? start : { ...start, path: start.path.replace(/\/?[^/]*$/, '') };
  return build(new KustomizeInputs(context), folder, implicitIn(folder, []), drafts);
}

function takeOrigin(object: Json, folder: string, keep: boolean): string | undefined {
  const metadata = objectAt(object, 'metadata');
  const origin = stringAt(metadata, 'annotations', ORIGIN);
  if (origin === undefined) return undefined;
  if (!keep) metadata.annotations = without(objectAt(metadata, 'annotations'), [ORIGIN]);
  const [parsed] = parseDocuments(origin);
  const value = parsed instanceof Fault ? undefined : parsed?.value;
  const path = stringAt(value, 'path') ?? stringAt(value, 'configuredIn');
  return path === undefined ? undefined : originalOf(posix.join(folder, path));
}

/** A file that does not parse gets our own message: it has a line, and the file's secrets are not known. */
async function explain(complaint: string, { checkout, roles }: KustomizeInputs): Promise<Fault> {
  const secrets = [[...checkout.context.secrets]];
  for (const [file, bytes] of checkout.files) {
    const role = roles.get(file);
    if (role === 'data') continue;
    const { text } = decodeText(bytes);
    if (role === 'secret') {
      secrets.push(text.split('\n').flatMap(withValue));
      continue;
    }
    for (const document of parseDocuments(text)) {
      if (document instanceof Fault)
        return new Fault(document.message, { ...document.place, file: originalOf(file) });
      secrets.push(secretsIn(document.value));
      await checkout.context.budget.pause();
    }
  }
  const message = redactComplaint(complaint, secrets.flat(), checkout.files.keys());
  return Object.assign(new Fault(`kustomize failed: ${message}`), { quotesTool: true });
}

function withValue(assignment: string): string[] {
  return [assignment, assignment.slice(assignment.indexOf('=') + 1)];
}

/** What may end up in a Secret: its own values, a generator's literals, and what a patch sets. */
function secretsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(secretsIn);
  return isObject(value) ? Object.keys(value).flatMap((key) => secretsUnder(value, key)) : [];
}

function secretsUnder(object: JsonObject, key: string): string[] {
  const member = object[key];
  const field = fold(key);
  if (field === 'literals') return leaves(member).flatMap(withValue);
  if (field === 'value' && object.op !== undefined) return leaves(member);
  if (field === 'data' || field === 'stringdata') return object.kind === 'ConfigMap' ? [] : leaves(member);
  if (!/^(patch(es\w*)?|paths|jsonop|generators|transformers)$/.test(field)) return secretsIn(member);
  return (Array.isArray(member) ? member : [member]).flatMap((item) => {
    if (typeof item !== 'string') return secretsIn(item);
    return [...parseDocuments(item)].flatMap((inline) =>
      inline instanceof Fault ? [item] : secretsIn(inline.value),
    );
  });
}
