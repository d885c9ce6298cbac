import { overlaps } from '../../json-path.ts';
import type { Json } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { fillImageVariables, imageVariables, replaceImages } from '../images.ts';
import { KUSTOMIZATION_NAMES } from '../kustomize/fields.ts';
import { Fault, findings, noticeOf, TransientFault } from '../notices.ts';
import { withOrigins } from '../origins/origins.ts';
import { decrypted } from '../sops/decrypt.ts';
import type { Findings, Manifest, Notice } from '../types.ts';
import { quotingOf } from '../variables/quotes.ts';
import { hasOptedOut, substitute } from '../variables/substitute.ts';
import { checkContent, decodeText } from './documents.ts';
import { fieldsHolding, SecretValues } from './hidden.ts';
import { isMeantAsManifest, KUSTOMIZATION, listItems, toDraft, toManifest } from './objects.ts';
import { type Document, parseDocuments } from './yaml.ts';

type Place = Omit<Notice, 'message'>;

/** Says where an object comes from. */
export type Locate = (object: Json, document: Document) => Place & Pick<Manifest, 'isChartCrd'>;

const NOT_UTF8 = 'a value holds bytes that are not UTF-8, and would be garbled; save the file as UTF-8';

const NAME_NOT_IN_TEXT = /\bname"?:[^\n,]{0,200}(\$\{|ENC\[AES256_GCM,)|^\s*"data": "ENC\[AES256_GCM,/m;
const CHART = 'a chart is no object; point the path at its folder to render it, or exclude it';

/** Kustomize and Helm need no header in their own files. Passing one over would apply its folder's files raw. */
function whyNotIgnored(file: string): string | undefined {
  const name = file.slice(file.lastIndexOf('/') + 1);
  if (name === 'Chart.yaml') return CHART;
  return KUSTOMIZATION_NAMES.includes(name) ? KUSTOMIZATION : undefined;
}

const orderIn = (text: string): Pick<Notice, 'hasOrder'> =>
  /(faros\.pusher\.com|argoproj\.io|helm\.sh)\/(hook|(sync-)?wave)\b/.test(text) ? { hasOrder: true } : {};

/** What one file declares. */
export async function readFile(file: string, stored: Uint8Array, outer: RenderContext): Promise<Findings> {
  const read = (context: RenderContext) => readStored(file, stored, context);
  if (outer.isDraft) return read(outer);
  // A file's manifests are reused while it is unchanged, so they must not depend on the secrets of other files.
  const context = { ...outer, secrets: new SecretValues() };
  const readsBefore = context.variables?.secretReads;
  const found = await read(context);
  const usesSecret = context.secrets.size > 0 || context.variables?.secretReads !== readsBefore;
  return withOrigins(found, context, read, usesSecret);
}

async function readStored(file: string, stored: Uint8Array, context: RenderContext): Promise<Findings> {
  let bytes: Uint8Array;
  try {
    checkContent(stored);
    bytes = await decrypted(context, file, stored);
  } catch (error) {
    if (error instanceof TransientFault) throw error;
    return findings({ ...noticeOf(error, { file }), ...orderIn(decodeText(stored).text) });
  }
  context.budget.read(bytes.length);
  const locate: Locate = (object, document) => ({ file, line: document.lines.get(object) ?? document.line });
  const place = (document: Document | Fault) => ({ ...(document instanceof Fault && document.place), file });
  const found = await readObjects(bytes, locate, place, context);
  // A kustomization or a chart can make objects whose names stand nowhere in its text.
  const isBuild = whyNotIgnored(file) ?? found.problems.some(({ message }) => message === KUSTOMIZATION);
  if (isBuild || found.problems.length === 0) return found;
  const source = { text: decodeText(bytes).text };
  // So can a variable in a name, and a name that is encrypted cannot be read.
  if (NAME_NOT_IN_TEXT.test(source.text)) return found;
  return { ...found, problems: found.problems.map((problem) => ({ ...problem, source })) };
}

/** What a tool's output declares. `sourceOf` sees the text of each document that parses, in turn. */
export function readOutput(
  bytes: Uint8Array,
  locate: Locate,
  sourceOf: (text?: string) => string,
  context: RenderContext,
): Promise<Findings> {
  const place = (document: Document | Fault) => ({
    file: sourceOf(document instanceof Fault ? undefined : document.text),
  });
  return readObjects(bytes, locate, place, context);
}

function finish(value: Json, document: Document, context: RenderContext): Omit<Manifest, 'file'> {
  const { variables, secrets, passedOn } = context;
  if (context.isDraft)
    return { ...toDraft(value), quoting: variables && quotingOf(value, document.unquoted) };
  const { images } = context.options;
  if (images && !hasOptedOut(value)) fillImageVariables(value, imageVariables(images));
  const filled = variables
    ? substitute(value, document.unquoted, variables, secrets.withDollar)
    : { value, secrets: [] };
  if (images) replaceImages(filled.value, images);
  const manifest = toManifest(filled.value);
  const values = [...secrets.foundIn(manifest.json), ...filled.secrets];
  const hidden = fieldsHolding(manifest.json, values);
  if (!hidden) return manifest;
  if (manifest.kind !== 'Secret' || passedOn.size === 0) return { ...manifest, hidden };
  const ownValues = values.filter((value) => !passedOn.has(value));
  const own = fieldsHolding(manifest.json, ownValues) ?? [];
  const isPassedOn = (pointer: string) => !own.some((field) => overlaps(field, pointer));
  return { ...manifest, hidden, passedOn: hidden.filter(isPassedOn) };
}

/** Only a Fault of the budget is thrown. */
async function readObjects(
  bytes: Uint8Array,
  locate: Locate,
  placeDocument: (document: Document | Fault) => Place,
  context: RenderContext,
): Promise<Findings> {
  const { budget } = context;
  const { text, lossy } = decodeText(bytes);
  const found = findings();
  let orderOfFile: ReturnType<typeof orderIn> | undefined;

  async function add(value: Json, document: Document): Promise<void> {
    const items = listItems(value);
    if (items) {
      for (const item of items) await add(item, document);
      return;
    }
    const { isChartCrd, ...place } = locate(value, document);
    let size = 0;
    if (value === document.value && !isMeantAsManifest(value)) {
      const refusal = whyNotIgnored(place.file);
      const message = refusal ?? 'not a Kubernetes object: it has no apiVersion, kind or metadata';
      (refusal ? found.problems : found.ignored).push({ ...place, message });
    } else {
      try {
        const manifest = finish(value, document, context);
        if (lossy && manifest.json.includes('\ufffd')) throw new Fault(NOT_UTF8);
        if (lossy && manifest.kind === 'Secret' && document.text.includes('\ufffd'))
          throw new Fault(NOT_UTF8);
        found.manifests.push({ ...manifest, ...place, ...(isChartCrd && { isChartCrd, isHook: undefined }) });
        size = manifest.json.length;
      } catch (error) {
        found.problems.push({ ...noticeOf(error, place), ...orderIn(document.text) });
      }
    }
    await budget.declare(size);
  }

  await budget.pause();
  for (const document of parseDocuments(text)) {
    const place = placeDocument(document);
    if (document instanceof Fault) {
      found.problems.push({ ...place, message: document.message, ...(orderOfFile ??= orderIn(text)) });
      await budget.declare(0);
    } else if (document.value === null) await budget.pause();
    else await add(document.value, document);
  }
  return found;
}
