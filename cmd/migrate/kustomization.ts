// Finds the kustomization of a folder.
import { posix } from 'node:path';
import { KUSTOMIZATION_NAMES } from '../../internal/render/kustomize/fields.ts';
import { readableDocuments } from '../../internal/render/manifests/yaml.ts';
import type { Files } from './mentions.ts';

/** Undefined where the folder has none that can be read. kustomize refuses a folder in which it has a rival. */
export async function kustomizationIn(files: Files | undefined, folder: string) {
  const present = (await files?.list(folder === '.' ? '' : folder).catch(() => undefined)) ?? [];
  const [name, rival] = KUSTOMIZATION_NAMES.filter((known) => present.includes(known));
  if (!name) return undefined;
  const path = posix.join(folder, name);
  const text = await files?.read(path).catch(() => undefined);
  const [content] = readableDocuments(text);
  return content ? { path, text, content, hasRival: rival !== undefined } : undefined;
}
