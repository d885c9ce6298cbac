// Builds files that are in no repository, and long lists of units in parts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import type { RenderEnvironment } from '../../controllers/engine/index.ts';
import { isObject, listAt, stringAt } from '../../internal/json.ts';
import { inParallel } from '../../internal/parallel.ts';
import { toYaml } from '../../internal/render/manifests/yaml.ts';
import { mergeFindings } from '../../internal/render/notices.ts';
import type { Rendering } from '../../internal/render/types.ts';
import type { Snapshot } from '../../internal/sources/types.ts';
import { BUILT_IN } from '../diff/base/kinds.ts';
import { folderOrigin } from '../shared/rendering.ts';
import { kustomizationIn } from './kustomization.ts';
import { filesOf } from './mentions.ts';

type Build = (snapshot: Snapshot) => Promise<Rendering>;

const FILES_IN_A_PART = 100;
/** What these do to an object does not depend on the others, unless it has a reference that kustomize knows. */
const FOR_EACH_OBJECT =
  /^(apiVersion|kind|resources|namespace|labels|commonLabels|commonAnnotations|patches)$/;
export const PLAIN_FILE = /^(\w[\w.-]*\/)*\w[\w.-]*\.ya?ml$/;

/** @param files The text of each path. */
export async function buildFiles(
  { supplier }: RenderEnvironment,
  files: [string, string][],
  build: Build,
): Promise<Rendering> {
  const root = await mkdtemp(join(tmpdir(), 'gittrack-build-'));
  try {
    for (const [path, text] of files) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    return await build(await supplier.snapshot(folderOrigin(root)));
  } finally {
    await rm(root, { recursive: true });
  }
}

/** The time of kustomize grows with the square of its objects. Wherever parts might give anything else, it builds all. */
export async function buildInParts(
  environment: RenderEnvironment,
  snapshot: Snapshot,
  folder: string,
  build: Build,
): Promise<Rendering> {
  const files = filesOf(environment.sources, snapshot);
  const read = (name: string) => files.read(posix.join(folder, name)).catch(() => undefined);
  const { path = '', content, hasRival } = (await kustomizationIn(files, folder)) ?? {};
  const names = listAt(content, 'resources').map((name) => posix.normalize(stringAt(name) ?? ''));
  const isLongList =
    isObject(content) &&
    !hasRival &&
    Object.keys(content).every((field) => FOR_EACH_OBJECT.test(field)) &&
    names.length > 2 * FILES_IN_A_PART &&
    names.every((name) => PLAIN_FILE.test(name));
  if (!isLongList || folder.split('/').includes('..')) return build(snapshot);

  const starts = [...names.keys()].filter((index) => index % FILES_IN_A_PART === 0);
  const parts = await inParallel(starts, async (start) => {
    const resources = names.slice(start, start + FILES_IN_A_PART);
    const texts: [string, string][] = [[path, toYaml({ ...content, resources })]];
    for (const name of resources) {
      const text = await read(name);
      if (text !== undefined) texts.push([posix.join(folder, name), text]);
    }
    return buildFiles(environment, texts, build);
  });
  const all = mergeFindings(parts);
  const ids = new Set(
    all.manifests.map(({ kind, namespace = 'default', name }) => `${kind} ${namespace} ${name}`),
  );
  const isSame =
    all.problems.length === 0 &&
    ids.size === all.manifests.length &&
    all.manifests.every(({ apiVersion, kind }) => kind === 'Namespace' || !BUILT_IN.find(apiVersion, kind));
  return isSame ? { ...all, pathMissing: false, remotes: [] } : build(snapshot);
}
