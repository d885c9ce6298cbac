// A generator of kustomize renames its ConfigMap or Secret with each edit, and the HelmRelease's reference with it. A
// track in another folder would keep the old name, and lose its values once that is pruned.
import { posix } from 'node:path';
import { objectOf, SECRET } from '../../../../controllers/engine/index.ts';
import { type JsonObject, leaves, listAt, stringAt } from '../../../../internal/json.ts';
import { secretTextsOf } from '../../../../internal/kube/data.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import type { Files, FluxObject } from '../read/objects.ts';
import { type HelmReleaseSpec, kustomizationSpec, readSpec } from '../read/specs.ts';
import type { Chart } from './chart.ts';
import { folderOf } from './sources.ts';

type ValuesSource = HelmReleaseSpec['valuesFrom'][number];

/** What a generator adds to a name. */
const CONTENT_HASH = /-[2456789bcdfghkmt]{10}$/;

/** The file that a generator has copied to that key with no change. Undefined unless there is exactly one. */
async function fileBehind(files: Files, { kind, name, valuesKey = 'values.yaml' }: ValuesSource) {
  const manifest = files.workloads.find((one) => one.kind === kind && one.name === name);
  if (!manifest || manifest.hidden) return undefined;
  const object = objectOf(manifest);
  const content = kind === SECRET ? secretTextsOf(object)[valuesKey] : stringAt(object, 'data', valuesKey);
  const [named, equal] = [new Set<string>(), new Set<string>()];
  for await (const { path, text } of files.texts()) {
    if (text === content) equal.add(path);
    if (!KUSTOMIZATION_NAMES.includes(posix.basename(path))) continue;
    const entries = listAt(
      readableDocuments(text)[0],
      kind === SECRET ? 'secretGenerator' : 'configMapGenerator',
    )
      .filter((generator) => name.includes(`${stringAt(generator, 'name') ?? ''}-`))
      .flatMap((generator) => leaves(listAt(generator, 'files')));
    for (const [key = '', file = key] of entries.map((entry) => entry.split('=')))
      if (posix.basename(key) === valuesKey) named.add(posix.join(posix.dirname(path), file));
  }
  const [file, other] = [...named].filter((path) => equal.has(path));
  return other ? undefined : file;
}

/** The fields by which the chart's track reads the files of the release's parent too, if one track can read both. */
async function accessToParent(context: Context, parent: FluxObject, { spec: own }: Chart) {
  const spec = readSpec(kustomizationSpec, parent, new Notes());
  const folder = spec && (await folderOf(context, parent, spec.sourceRef, '', new Notes()));
  if (folder?.source.kind !== 'GitRepository') return undefined;
  const { repository, reference, interval, deployKey, suspend } = folder.spec;
  // An edit to the files has no effect under Flux.
  if (suspend || spec?.suspend) return undefined;
  if (own.repository) return own.repository === repository && own.reference === reference ? {} : undefined;
  // Each of these would hold for both the chart and the files.
  const isShared = [own, folder.spec].some(({ verify, cloudIdentity }) => verify ?? cloudIdentity);
  return isShared ? undefined : { repository, reference, interval, deployKey };
}

/** Has the track read the files that its first entries of `valuesFrom` are generated from. */
export async function withGeneratedValues(
  context: Context,
  { parent, notes }: FluxObject,
  chart: Chart,
  valuesFrom: ValuesSource[],
): Promise<{ chart: Chart; valuesFrom: ValuesSource[] }> {
  const paths: string[] = [];
  // A track reads its files before all of valuesFrom.
  for (const source of valuesFrom) {
    const isGenerated = CONTENT_HASH.test(source.name) && !source.targetPath;
    const path = isGenerated && parent?.files && (await fileBehind(parent.files, source));
    if (!path) break;
    paths.push(posix.relative(`/${stringAt(chart.spec, 'subPath') ?? ''}`, `/${path}`));
  }
  const access = parent && paths.length > 0 && (await accessToParent(context, parent, chart));
  if (!access) return { chart, valuesFrom };
  notes.remark(
    'spec.valuesFrom names what a generator renames at each edit, so the track reads its files: edit those as before, but use no variable in them',
  );
  const valuesFiles = [...listAt(chart.helm, 'valuesFiles'), ...paths];
  return {
    chart: { ...chart, spec: { ...chart.spec, ...access }, helm: { ...chart.helm, valuesFiles } },
    valuesFrom: valuesFrom.slice(paths.length),
  };
}

/** The generated ConfigMaps and Secrets that a track's spec still names. */
export function generatedNamesIn(spec: JsonObject): string[] {
  const lists = [listAt(spec, 'helm', 'valuesFrom'), listAt(spec, 'substitute', 'from')];
  const logins = [['deployKey'], ['decryption'], ['verify'], ['cluster'], ['helm', 'chart']];
  const names = [
    ...lists.flat().map((source) => stringAt(source, 'name')),
    ...logins.map((field) => stringAt(spec, ...field, 'secretName')),
  ];
  return [...new Set(names.flatMap((name = '') => (CONTENT_HASH.test(name) ? name : [])))];
}
