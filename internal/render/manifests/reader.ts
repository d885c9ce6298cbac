import type { Json } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { KUSTOMIZATION_NAMES } from '../kustomize/fields.ts';
import { Fault, findings, noticeOf } from '../notices.ts';
import type { Findings, Notice } from '../types.ts';
import { checkContent, decodeText } from './documents.ts';
import { isMeantAsManifest, KUSTOMIZATION, listItems, toManifest } from './objects.ts';
import { type Document, parseDocuments } from './yaml.ts';

type Place = Omit<Notice, 'message'>;

/** Says where an object comes from, and why it is left out if it is. */
export type Locate = (object: Json, document: Document) => Place & { ignoredAs?: string };

const NOT_UTF8 = 'a value holds bytes that are not UTF-8, and would be garbled; save the file as UTF-8';

const CHART = 'a chart is no object; point the path at its folder to render it, or exclude it';

/** Kustomize and Helm need no header in their own files. Passing one over would apply its folder's files raw. */
function whyNotIgnored(file: string): string | undefined {
  const name = file.slice(file.lastIndexOf('/') + 1);
  if (name === 'Chart.yaml') return CHART;
  return KUSTOMIZATION_NAMES.includes(name) ? KUSTOMIZATION : undefined;
}

/** What one file declares. */
export async function readFile(file: string, bytes: Uint8Array, context: RenderContext): Promise<Findings> {
  try {
    checkContent(bytes);
  } catch (error) {
    return findings(noticeOf(error, { file }));
  }
  context.budget.read(bytes.length);
  const locate: Locate = (object, document) => ({ file, line: document.lines.get(object) ?? document.line });
  const place = (document: Document | Fault) => ({ ...(document instanceof Fault && document.place), file });
  const found = await readObjects(bytes, locate, place, context);
  // A kustomization or a chart can make objects whose names stand nowhere in its text.
  const isBuild = whyNotIgnored(file) ?? found.problems.some(({ message }) => message === KUSTOMIZATION);
  if (isBuild || found.problems.length === 0) return found;
  const source = { text: decodeText(bytes).text };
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

/** Only a Fault of the budget is thrown. */
async function readObjects(
  bytes: Uint8Array,
  locate: Locate,
  placeDocument: (document: Document | Fault) => Place,
  { budget }: RenderContext,
): Promise<Findings> {
  const { text, lossy } = decodeText(bytes);
  const found = findings();

  async function add(value: Json, document: Document): Promise<void> {
    const items = listItems(value);
    if (items) {
      for (const item of items) await add(item, document);
      return;
    }
    const { ignoredAs, ...place } = locate(value, document);
    let size = 0;
    if (value === document.value && !isMeantAsManifest(value)) {
      const refusal = whyNotIgnored(place.file);
      const message = refusal ?? 'not a Kubernetes object: it has no apiVersion, kind or metadata';
      (refusal ? found.problems : found.ignored).push({ ...place, message });
    } else if (ignoredAs !== undefined) {
      found.ignored.push({ ...place, message: ignoredAs });
    } else {
      try {
        const manifest = toManifest(value);
        if (lossy && manifest.json.includes('\ufffd')) throw new Fault(NOT_UTF8);
        if (lossy && manifest.kind === 'Secret' && document.text.includes('\ufffd'))
          throw new Fault(NOT_UTF8);
        found.manifests.push({ ...manifest, ...place });
        size = manifest.json.length;
      } catch (error) {
        found.problems.push(noticeOf(error, place));
      }
    }
    await budget.declare(size);
  }

  for (const document of parseDocuments(text)) {
    const place = placeDocument(document);
    if (document instanceof Fault) {
      found.problems.push({ ...place, message: document.message });
      await budget.declare(0);
    } else if (document.value === null) await budget.pause();
    else await add(document.value, document);
  }
  return found;
}
