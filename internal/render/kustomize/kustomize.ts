import { join as joinOnDisk } from 'node:path';
import { isObject, type Json, type JsonObject, objectAt, stringAt } from '../../json.ts';
import { type Checkout, inFile } from '../tools/checkout.ts';
import { decodeText } from '../manifests/documents.ts';
import { fold, valuesOf } from './fields.ts';
import { KustomizeInputs } from './inputs.ts';
import { Fault } from '../notices.ts';
import { without } from '../manifests/objects.ts';
import { type Locate, readOutput } from '../manifests/reader.ts';
import { inside, type Item } from '../tree/repository.ts';
import { leaves, scrub } from '../tools/scrub.ts';
import { runTool } from '../tools/tool.ts';
import type { Findings } from '../types.ts';
import { parseDocuments } from '../manifests/yaml.ts';

const ORIGIN = 'config.kubernetes.io/origin';
const WITH_ORIGINS = 'originAnnotations';

export async function renderKustomize(checkout: Checkout, start: Item): Promise<Findings> {
  const inputs = new KustomizeInputs(checkout);
  const { file, content } = await inputs.addFolder(start);
  for (const [link, target] of checkout.repository.folderLinks) checkout.links.set(link, target);

  // Origin annotations are how kustomize tells which file an object comes from.
  const asked = valuesOf(content, 'buildMetadata');
  const keepOrigins = asked.includes(WITH_ORIGINS);
  // kustomize refuses an empty kustomization, which this must not turn into one that declares nothing.
  const isEmpty = Object.entries(content).every(
    ([key, value]) => value === null || /^(apiVersion|kind)$/.test(key),
  );
  if (!keepOrigins && !isEmpty) inputs.write(file, { ...content, buildMetadata: [...asked, WITH_ORIGINS] });

  return inFile(file, async () => {
    const result = await runTool('kustomize', checkout, (root) => ['build', joinOnDisk(root, start.path)]);
    if ('complaint' in result) throw await explain(result.complaint, inputs);
    const locate: Locate = (object) => ({ file: takeOrigin(object, start.path, keepOrigins) ?? file });
    return readOutput(result.output, locate, () => file, checkout.context);
  });
}

function takeOrigin(object: Json, folder: string, keep: boolean): string | undefined {
  const metadata = objectAt(object, 'metadata');
  const origin = stringAt(metadata, 'annotations', ORIGIN);
  if (origin === undefined) return undefined;
  if (!keep) metadata.annotations = without(objectAt(metadata, 'annotations'), [ORIGIN]);
  const [parsed] = parseDocuments(origin);
  const value = parsed instanceof Fault ? undefined : parsed?.value;
  const path = stringAt(value, 'path') ?? stringAt(value, 'configuredIn');
  return path === undefined ? undefined : inside(folder, path);
}

/** A file that does not parse gets our own message: it has a line, and the file's secrets are not known. */
async function explain(complaint: string, { checkout, roles }: KustomizeInputs): Promise<Fault> {
  const secrets: string[][] = [];
  for (const [file, bytes] of checkout.files) {
    const role = roles.get(file);
    if (role === 'data') continue;
    const { text } = decodeText(bytes);
    if (role === 'secret') {
      secrets.push(text.split('\n').flatMap(withValue));
      continue;
    }
    for (const document of parseDocuments(text)) {
      if (document instanceof Fault) return new Fault(document.message, { ...document.place, file });
      secrets.push(secretsIn(document.value));
      await checkout.budget.pause();
    }
  }
  return new Fault(`kustomize failed: ${scrub(complaint, secrets.flat(), checkout.files.keys())}`);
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
