import { basename, relative, resolve, sep } from 'node:path';
import { existsSync } from 'node:fs';
import { liveReader, Principal, readTrack } from '../controllers/engine/index.ts';
import { cloudSource } from '../internal/cloud/hosts.ts';
import { at, type JsonObject, stringAt } from '../internal/json.ts';
import { readCatalog } from '../internal/kube/discovery.ts';
import { findCheckout } from '../internal/render/tree/directory-tree.ts';
import { runGit } from '../internal/sources/git/checkout.ts';
import { displayUrl, repositoryKey } from '../internal/sources/git/url.ts';
import { filesFor, writeFolder } from './migrate/folder.ts';
import { listOfUnits } from './migrate/list.ts';
import { LiveObjects } from './migrate/live.ts';
import { takeOver } from './migrate/take-over/take-over.ts';
import { type Converter, titleOfUnit, type Unit } from './migrate/unit.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { tell } from './shared/display/layout.ts';
import { type Format, printData } from './shared/display/output.ts';
import { print, report } from './shared/display/terminal.ts';
import { type FetchFlags, withRenderEnvironment } from './shared/rendering.ts';

export interface MigrateFlags extends ClusterFlags, FetchFlags {
  path?: string;
  fetch?: boolean;
  repository?: string;
  reference?: string;
  to: string;
  only?: string[];
  chartRepository?: string[];
  dryRun?: boolean;
  output?: Format;
  takeOver?: boolean;
  yes?: boolean;
  timeout: number;
}

const CONVERTERS = new Map<string, () => Promise<{ converter: Converter }>>([
  ['flux', () => import('./migrate/flux/convert.ts')],
  ['argocd', () => import('./migrate/argocd/convert.ts')],
  ['helm', () => import('./migrate/helm/convert.ts')],
]);

/** Undefined outside a checkout, or where it has no such thing. */
function git(cwd: string, ...args: string[]): Promise<string | undefined> {
  return runGit(cwd, args).then(
    (output) => output.trim() || undefined,
    () => undefined,
  );
}

/** The units that --only names, each with those that it declares. */
function selected(units: Unit[], only: string[] | undefined): Unit[] {
  if (!only) return units;
  const namesOf = ({ kind, namespace, name }: Unit) =>
    [name, `${namespace}/${name}`, `${kind}/${namespace}/${name}`].map((text) => text.toLowerCase());
  const named = only.map((text) => {
    const [unit, other] = units.filter((one) => namesOf(one).includes(text.toLowerCase()));
    if (!unit) throw new Error(`--only ${text} names nothing that was found: --dry-run lists all`);
    if (other)
      throw new Error(
        `--only ${text} may mean the ${titleOfUnit(unit)} or the ${titleOfUnit(other)}: write KIND/NAMESPACE/NAME`,
      );
    return unit;
  });
  const isSelected = (unit: Unit | undefined): boolean =>
    unit !== undefined && (named.includes(unit) || isSelected(unit.parent));
  return units.filter(isSelected);
}

/** The root track reads the same repository as some of the units, and so needs their credentials and their signers. */
function accessTo(repository: string, units: Unit[]): JsonObject & { repository: string } {
  const readers = units
    .flatMap(({ tracks, source }) => [
      ...tracks.map(({ manifest }) => manifest),
      ...(source ? [{ metadata: { name: 'root' }, spec: source }] : []),
    ])
    .filter(({ spec }) => repositoryKey(stringAt(spec, 'repository') ?? '') === repositoryKey(repository))
    .filter(
      ({ spec }, index) =>
        index === 0 || ['deployKey', 'verify', 'cloudIdentity'].some((field) => at(spec, field)),
    )
    .map(readTrack);
  const [withKey, withSigners] = [
    readers.find(({ spec }) => spec.deployKey),
    readers.find(({ spec }) => spec.verify),
  ];
  return {
    repository: (withKey ?? readers[0])?.spec.repository ?? repository,
    deployKey: withKey && { secretNamespace: withKey.meta.namespace, ...withKey.spec.deployKey },
    cloudIdentity: withKey
      ? undefined
      : readers.find(
          ({ spec }) =>
            spec.cloudIdentity && cloudSource(spec.cloudIdentity.provider, 'git', spec.repository ?? ''),
        )?.spec.cloudIdentity,
    verify: withSigners && { secretNamespace: withSigners.meta.namespace, ...withSigners.spec.verify },
  };
}

export async function run(tool: string, flags: MigrateFlags): Promise<number> {
  const load = CONVERTERS.get(tool);
  if (!load) throw new Error(`"${tool}" is not one of ${[...CONVERTERS.keys()].join(', ')}`);
  if (flags.path !== undefined && !existsSync(flags.path))
    throw new Error(`--path ${flags.path} does not exist`);
  const { converter } = await load();
  const cluster = flags.path === undefined ? connect(flags) : undefined;
  const checkout = flags.path === undefined ? undefined : await findCheckout(flags.path);
  const root = checkout?.root ?? (await findCheckout('.')).root;
  const origin = await git(root, 'remote', 'get-url', 'origin');
  const repository = flags.repository ?? (origin && displayUrl(origin));
  const reference = flags.reference ?? (await git(root, 'branch', '--show-current')) ?? 'main';
  const folder = resolve(root, flags.to);
  const fromRoot = relative(root, folder).split(sep).join('/');
  const subPath = fromRoot.startsWith('..') ? basename(folder) : fromRoot;
  const live = cluster && new LiveObjects(cluster.client, await readCatalog(cluster.client));

  const referenced = cluster
    ? liveReader(cluster.client, Principal.person())
    : () => Promise.resolve(undefined);
  const all = await withRenderEnvironment({ referenced }, flags, (environment) =>
    converter.convert({
      live,
      checkout,
      fetches: !checkout || flags.fetch === true,
      repository,
      reference,
      folder: subPath,
      environment,
      namespace: flags.namespace,
      chartRepositories: flags.chartRepository ?? [],
    }),
  );
  const inScope = all.filter(({ namespace }) => namespace === (flags.namespace ?? namespace));
  const place =
    flags.namespace === undefined ? (flags.path ?? 'the cluster') : `the namespace ${flags.namespace}`;
  if (inScope.length === 0) throw new Error(`nothing of ${tool} was found in ${place}`);
  const units = selected(inScope, flags.only);
  if (flags.output)
    printData(
      {
        units: units.map(({ kind, namespace, name, converted, notes }) => ({
          kind,
          namespace,
          name,
          converted,
          notes,
        })),
      },
      flags.output,
    );
  else print(listOfUnits(units));
  const code = units.every(({ converted }) => converted) ? 0 : 1;
  if (flags.dryRun) return code;

  if (!repository)
    throw new Error(
      'the root track needs the URL of the repository that the folder is for: run this in a checkout, or pass --repository',
    );

  const { repository: url, ...access } = accessTo(repository, all);
  const layout = {
    folder,
    subPath,
    repository: url,
    reference,
    name: `from-${tool}`,
  };
  for (const path of await writeFolder(layout, filesFor(layout, units, access)))
    tell('note', `${path} differs from what was converted, and is kept as it is`);
  report([`Wrote the tracks to ${folder}.`]);
  if (code !== 0)
    tell('note', 'what is not converted is in to-finish/: settle its notes, and move it up a level');

  if (cluster && live && flags.takeOver)
    return takeOver({ cluster, live, converter, layout, units, all, flags });
  tell(
    'note',
    `next, run this again${cluster ? '' : ' on the cluster, without --path and'} with --take-over. Do not apply root.yaml before that: both tools would manage the same objects`,
  );
  return code;
}
