// Finds Argo CD's objects in a checkout: those in one folder, and then those that they declare.
import { posix } from 'node:path';
import { describe, objectOf, Unavailable } from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { jsonEqual, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { groupOf, withMetadata } from '../../../../internal/kube/meta.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { tell } from '../../../shared/display/layout.ts';
import type { Content } from '../application/contents.ts';
import { objectsInValuesFiles } from '../application/in-values.ts';
import type { Settings } from '../installation/installation.ts';
import { PLUGIN, pluginsInValuesFiles } from '../installation/plugin-definitions.ts';
import { Repositories } from '../repositories.ts';
import { IMAGE_UPDATER, isApplicationOrSet, UNIT_KIND } from '../schemas.ts';
import type { Found } from './found.ts';

/** A chart can declare an Application on itself under a longer name, without end. */
const MOST_UNITS = 5000;
const MOST_LEVELS = 20;
const DEFAULT_NAMESPACE = 'argocd';
const BUILD_FILES = [...KUSTOMIZATION_NAMES, 'Chart.yaml'];

const isUnit = (object: JsonObject) =>
  isApplicationOrSet({
    group: groupOf(stringAt(object, 'apiVersion') ?? ''),
    kind: stringAt(object, 'kind') ?? '',
  });

/** From every file that can be read as it is. A project may be anywhere, since it is often applied by hand. */
export async function settingsInCheckout(repositories: Repositories): Promise<JsonObject[]> {
  const [rendering, files] = [await repositories.render({ renderer: 'Plain' }), await repositories.open({})];
  if (rendering instanceof Unavailable || files instanceof Unavailable) return [];
  const objects = rendering.manifests
    .filter(
      ({ kind, name, json }) =>
        kind === 'AppProject' ||
        kind === IMAGE_UPDATER.kind ||
        name.startsWith('argocd-') ||
        json.includes('/secret-type"') ||
        json.includes(PLUGIN),
    )
    .map(objectOf);
  // A file of values is no manifest.
  const others = [...new Set([...rendering.ignored, ...rendering.problems].map(({ file }) => file))];
  return [...objects, ...(await pluginsInValuesFiles(files, others))];
}

/** The manifests of each file that has nothing else. Those need no render of their own. */
async function readWithTheSettings(repositories: Repositories): Promise<Map<string, Manifest[]>> {
  const rendering = await repositories.render({ renderer: 'Plain' });
  if (rendering instanceof Unavailable) return new Map();
  const read = new Map(groupBy(rendering.manifests, ({ file }) => file).map((same) => [same[0].file, same]));
  for (const { file } of [...rendering.ignored, ...rendering.problems]) read.delete(file);
  return read;
}

/** As a unit, so that the list and the exit code do not pass it over. */
const brokenAt = (name: string, fault: string): Found => ({
  kind: 'Application',
  namespace: DEFAULT_NAMESPACE,
  name,
  object: {},
  generated: [],
  fault,
});

/**
 * The manifests of the folder: of its kustomizations and charts at any depth, and of the files outside those.
 * @param broken Gets the files that cannot be read.
 */
async function manifestsIn(
  repositories: Repositories,
  start: string,
  broken: Found[],
): Promise<{ object: JsonObject; file: string }[]> {
  const files = await repositories.open({});
  if (files instanceof Unavailable) throw files;
  const paths = ((await files.list(start)) ?? [''])
    .filter((name) => !/(^|\/)\./.test(name))
    .map((name) => posix.join(start, name));
  const folders = paths
    .filter((path) => BUILD_FILES.includes(posix.basename(path)))
    .map((path) => posix.dirname(path));
  const isIn = (folder: string, path: string) =>
    path !== folder && (folder === '.' || path.startsWith(`${folder}/`));
  const buildFolders = new Set(folders);
  const isPlain = (path: string): boolean =>
    path === '.' || (!buildFolders.has(posix.dirname(path)) && isPlain(posix.dirname(path)));
  const builds = [...buildFolders].filter(isPlain);
  const read = await readWithTheSettings(repositories);
  const isRead = (path: string) => read.has(path) && isPlain(path);
  const known = paths.filter(isRead).flatMap((file) => {
    const manifests = read.get(file) ?? [];
    const declares = manifests.some(({ json }) => UNIT_KIND.test(json));
    return declares ? manifests.map((one) => ({ object: objectOf(one), file })) : [];
  });
  const texts = paths.filter((path) => /\.(ya?ml|json|tpl)$/i.test(path) && !isRead(path));
  // The render says what is wrong with a file that cannot be read.
  const marks = await inParallel(texts, (path) =>
    files.read(path).then(
      (text = '') => UNIT_KIND.test(text),
      () => true,
    ),
  );
  const marked = texts.filter((_, index) => marks[index]);
  const inValues = async (some: string[]) =>
    (
      await inParallel(some, async (file) =>
        (await objectsInValuesFiles(files, [file])).map((object) => ({ object, file })),
      )
    ).flat();

  const plain = marked.filter(isPlain);
  const manifests = await inParallel([...builds, ...plain], async (subPath) => {
    const rendering = await repositories.render({ subPath, defaultNamespace: DEFAULT_NAMESPACE });
    const [problem] =
      rendering instanceof Unavailable ? [rendering.message] : rendering.problems.map(formatNotice);
    const isBuild = buildFolders.has(subPath);
    if (problem && !isBuild)
      broken.push(
        brokenAt(subPath, `a file that seems to declare one cannot be read (${problem}): correct it`),
      );
    const inside = problem && isBuild ? texts.filter((path) => isIn(subPath, path)) : [];
    const declaring = inside.length > 0 ? marked.filter((path) => isIn(subPath, path)) : [];
    const matters = problem && isBuild && (subPath === (start || '.') || declaring.length > 0);
    // Its plain files are then the best that there is.
    const fallback = matters && (await repositories.render({ subPath, renderer: 'Plain' }));
    const used = fallback || rendering;
    const objects = (used instanceof Unavailable ? [] : used.manifests).map((one) => ({
      object: objectOf(one),
      file: one.file,
    }));
    if (declaring.some((path) => /(^|\/)templates\//.test(path)))
      broken.push(
        brokenAt(
          subPath,
          `a chart that declares Applications cannot be rendered (${problem}): convert on the cluster`,
        ),
      );
    else if (fallback)
      tell('warning', `only the plain files and the values of ${subPath} were read: ${problem}`);
    return [...objects, ...(await inValues(inside))];
  });
  return [...manifests.flat(), ...known, ...(await inValues(texts.filter(isPlain)))];
}

/**
 * @param declaredBy Those of Argo CD's objects that one deploys.
 * @param settings Gets those that turn up, ahead of what plain files say.
 */
export async function findInCheckout(
  repositories: Repositories,
  start: string,
  settings: Settings,
  declaredBy: (found: Found) => Promise<Content[]>,
): Promise<Found[]> {
  const all = new Map<string, Found>();
  const fromStart = new Set<Found>();
  function add(
    object: JsonObject,
    defaultNamespace: string | undefined,
    parent?: Found,
    file?: string,
  ): Found[] {
    const { namespace: written, name } = objectAt(object, 'metadata');
    const namespace = stringAt(written) ?? defaultNamespace ?? DEFAULT_NAMESPACE;
    if (!isUnit(object)) {
      const placed = withMetadata(object, { namespace });
      settings.add(parent ? placed : object);
      return [];
    }
    const found: Found = {
      kind: stringAt(object, 'kind') ?? '',
      namespace,
      name: stringAt(name) ?? '',
      object,
      generated: [],
      parent,
    };
    const earlier = all.get(describe(found));
    if (!earlier) {
      all.set(describe(found), found);
      if (!parent) fromStart.add(found);
      return [found];
    }
    const differs = !jsonEqual(earlier.object.spec, object.spec);
    // What a parent makes of a file is what runs.
    if (parent && fromStart.delete(earlier)) {
      Object.assign(earlier, { object, parent, fault: undefined });
      return differs ? [earlier] : [];
    }
    const rival = file ?? `the ${parent?.kind ?? ''} ${parent?.name ?? ''}`;
    if (differs) earlier.fault = `${rival} declares it otherwise: pass --path the folder of one cluster`;
    return [];
  }

  const broken: Found[] = [];
  let level = (await manifestsIn(repositories, start, broken))
    .filter(({ object }) =>
      /^(Application(Set)?|AppProject|ImageUpdater|ConfigMap|Secret)$/.test(stringAt(object, 'kind') ?? ''),
    )
    .flatMap(({ object, file }) => add(object, undefined, undefined, file));
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MOST_LEVELS || all.size > MOST_UNITS)
      throw new Error(
        `migrate follows at most ${MOST_UNITS} Applications, nested ${MOST_LEVELS} deep: pass an inner folder`,
      );
    const declared = await inParallel(level, async (parent) => ({
      parent,
      contents: await declaredBy(parent),
    }));
    level = declared.flatMap(({ parent, contents }) =>
      contents.flatMap(({ object, identity }) => add(object, identity.namespace, parent)),
    );
  }
  return [...all.values(), ...broken];
}
