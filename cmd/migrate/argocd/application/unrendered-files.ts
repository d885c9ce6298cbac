// Guesses from its files what a source deploys, where it cannot be rendered.
import { posix } from 'node:path';
import { at, leaves } from '../../../../internal/json.ts';
import { CIPHER_MARK } from '../../../../internal/render/sops/file.ts';
import { kustomizationIn } from '../../kustomization.ts';
import { type Files, mentions, textsIn } from '../../mentions.ts';
import type { Spec } from '../job.ts';
import { UNIT_KIND } from '../schemas.ts';

/** A kustomization has many fields for paths, so any text that may be one counts. */
const PATH = /^[^\s:]{1,1000}$/;
const ARGO_CD = /argoproj\/argo-cd\b|name: *["']?argo-cd["']?\s*$/m;

const readable = (files: Files, path: string) => files.read(path).catch(() => undefined);

/** The source's folder, and the files and folders that its kustomizations name, each with its own kustomization. */
async function* placesOf(files: Files, { subPath = '', kustomize }: Spec) {
  const places = new Set(['.', ...(kustomize?.components ?? [])].map((path) => posix.join(subPath, path)));
  for (const one of places) {
    const place = one === '.' ? '' : one;
    const { text, content: fields } = (await kustomizationIn(files, place)) ?? {};
    yield { place, kustomization: text };
    const localCharts = at(fields, 'helmCharts') ? ['charts'] : [];
    for (const path of [...leaves(fields).filter((leaf) => PATH.test(leaf)), ...localCharts])
      places.add(posix.join(place, path));
  }
}

/** A kustomization's folder may also have files that it does not name, such as the root Application. */
export async function mayDeclareUnits(files: Files, spec: Spec): Promise<boolean> {
  for await (const { place, kustomization } of placesOf(files, spec))
    if (kustomization ? UNIT_KIND.test(kustomization) : await mentions(files, place, UNIT_KIND)) return true;
  return false;
}

/** Whether SOPS has encrypted a file that has an Application, or a chart's values. Argo CD opens those with a plugin. */
export async function mayDecryptUnits(files: Files, { subPath = '' }: Spec): Promise<boolean> {
  for await (const { text } of textsIn(files, subPath))
    if (text.includes(CIPHER_MARK) && (UNIT_KIND.test(text) || !/^\W*kind\W/m.test(text))) return true;
  return false;
}

export async function installsArgo(files: Files, spec: Spec): Promise<boolean> {
  if (ARGO_CD.test((await readable(files, posix.join(spec.subPath ?? '', 'Chart.yaml'))) ?? '')) return true;
  for await (const { kustomization = '' } of placesOf(files, spec))
    if (ARGO_CD.test(kustomization)) return true;
  return false;
}
